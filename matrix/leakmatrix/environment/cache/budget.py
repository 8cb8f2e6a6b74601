"""Keeps the cache and our images within a disk budget."""

import fcntl
import os
import shutil
from collections.abc import Callable
from dataclasses import dataclass

from leakmatrix.environment.cache.entries import (
    CacheEntry,
    disk_use,
    entries,
    file_lock,
    files_under,
    image_entry,
    ledger,
    prefix_entry,
)
from leakmatrix.errors import UsageError
from leakmatrix.files import write_atomically
from leakmatrix.locations import cache_dir

BUDGET_VARIABLE = "LEAKMATRIX_DISK_BUDGET_GB"
# Leaves 5 of 25 GB for the build in progress, which is on the disk three times while it becomes an image.
DEFAULT_BYTES = 20 * 10**9
# Evicting to below the budget spares the next few builds the measuring.
EVICT_DOWN_TO = 0.8


def budget_bytes(asked: int | None = None) -> int:
    text = os.environ.get(BUDGET_VARIABLE, "").strip()
    if not text:
        return DEFAULT_BYTES if asked is None else asked
    try:
        if float(text) >= 0:
            return int(float(text) * 10**9)
    except (ValueError, OverflowError):
        pass
    raise UsageError(f"{BUDGET_VARIABLE} is {text!r}", "Give a number of gigabytes, such as 20 or 7.5.")


@dataclass(frozen=True)
class DiskBudget:
    limit: int
    remove_image: Callable[[CacheEntry], bool] | None = (
        None  # without an engine, images are neither counted nor evicted
    )

    def enforce(self) -> None:
        """Least recently used first. What a run is using stays, even over the budget."""
        if not ledger().exists() or sum(map(int, ledger().read_text().split())) <= self.limit:
            return
        with file_lock(cache_dir() / "evicting.lock", fcntl.LOCK_EX | fcntl.LOCK_NB) as ours:
            if ours:
                used, target = self._measure(), int(self.limit * EVICT_DOWN_TO)
                if used > self.limit:
                    prune_downloads()
                    while (used := self._measure()) > target and self._evict(used - target):
                        prune_downloads()
                write_atomically(ledger(), b"%d\n" % used)

    def _images(self) -> list[CacheEntry]:
        return entries(image_entry) if self.remove_image else []

    def _measure(self) -> int:
        return disk_use(cache_dir()) + sum(entry.last_use_and_size()[1] for entry in self._images())

    def _evict(self, wanted: int) -> bool:
        images, evicted = self._images(), False
        for entry in sorted(entries(prefix_entry) + images, key=CacheEntry.last_use_and_size):
            size = entry.last_use_and_size()[1]
            if wanted > 0 and (
                entry.remove(self.remove_image) if self.remove_image and entry in images else entry.remove()
            ):
                wanted, evicted = wanted - size, True
        return evicted


def prune_downloads() -> None:
    """Waits for installs in progress. An environment keeps its own links to the files, whatever goes here."""
    folder = cache_dir() / "downloads"
    with file_lock(cache_dir() / "downloads.lock", fcntl.LOCK_EX):
        for tool in ("uv", "pip"):
            shutil.rmtree(folder / tool, ignore_errors=True)
        for package in folder.glob("conda/*/"):
            if not any(status.st_nlink > 1 for _, status in files_under(package)):
                package.with_name(f"{package.name}.lock").unlink(missing_ok=True)
                shutil.rmtree(package, ignore_errors=True)
