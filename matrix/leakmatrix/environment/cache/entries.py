"""Folders in the cache that several runs share. The kernel drops a dead run's file locks, so none goes stale."""

import fcntl
import os
import shutil
import subprocess
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from leakmatrix.files import write_atomically
from leakmatrix.locations import cache_dir


@contextmanager
def file_lock(path: Path, mode: int) -> Iterator[bool]:
    """Gives False if `mode` says not to wait and somebody holds it. The holder of an exclusive lock may unlink it."""
    while True:
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("ab") as stream:
            try:
                fcntl.flock(stream, mode)
            except BlockingIOError:
                break
            if os.fstat(stream.fileno()).st_nlink:
                yield True
                return
    yield False


@dataclass(frozen=True)
class CacheEntry:
    """A folder, or a stand-in for an image. It is whole only once its receipt is written."""

    shelf: Path
    key: str

    @property
    def folder(self) -> Path:
        return self.shelf / self.key

    def _beside(self, suffix: str) -> Path:
        return self.shelf / f"{self.key}.{suffix}"

    @property
    def is_whole(self) -> bool:
        return self._beside("receipt").exists()

    def mark_whole(self, size: int) -> None:
        write_atomically(self._beside("receipt"), b"%d" % size)

    def last_use_and_size(self) -> tuple[float, int]:
        try:
            return self._beside("receipt").stat().st_mtime, int(self._beside("receipt").read_bytes())
        except FileNotFoundError:
            return 0.0, 0

    @contextmanager
    def using(self) -> Iterator[None]:
        with file_lock(self._beside("use"), fcntl.LOCK_SH):
            yield
            if self.is_whole:
                os.utime(self._beside("receipt"), (time.time(),) * 2)  # finer than the clock of the file system

    @contextmanager
    def building(self) -> Iterator[None]:
        """Only inside `using`."""
        with file_lock(self._beside("build"), fcntl.LOCK_EX):
            yield

    def remove(self, first: Callable[["CacheEntry"], bool] = lambda _: True) -> bool:
        """Unless it is in use, or `first` refuses."""
        with file_lock(self._beside("use"), fcntl.LOCK_EX | fcntl.LOCK_NB) as free:
            if not (free and first(self)):
                return False
            self._beside("receipt").unlink(missing_ok=True)
            remove_tree(self.folder)
            self._beside("build").unlink(missing_ok=True)
            self._beside("use").unlink()
            return True


def prefix_entry(key: str) -> CacheEntry:
    return CacheEntry(cache_dir() / "environments", key)


def image_entry(key: str) -> CacheEntry:
    return CacheEntry(cache_dir() / "images", key)


def scratch_entry(key: str) -> CacheEntry:
    return CacheEntry(cache_dir() / "scratch", key)


def entries(kind: Callable[[str], CacheEntry]) -> list[CacheEntry]:
    return [kind(path.stem) for path in kind("").shelf.glob("*.use")]


@contextmanager
def scratch() -> Iterator[Path]:
    """A private folder, on the cache's disk so that hard links work. After a hard kill, the next start removes it."""
    entry = scratch_entry(uuid.uuid4().hex)
    try:
        with entry.using():
            entry.folder.mkdir(mode=0o700)
            yield entry.folder
    finally:
        entry.remove()


def remove_leftovers() -> None:
    remove_dead_scratch()
    for entry in entries(prefix_entry):
        if not entry.is_whole:
            entry.remove(lambda locked: not locked.is_whole)


def remove_dead_scratch() -> None:
    for entry in entries(scratch_entry):
        entry.remove()


def remove_tree(folder: Path) -> None:
    """Also the folders that a workload, or an overlay, has closed to their owner."""
    for parent, names, _ in os.walk(folder):
        for path in (os.path.join(parent, name) for name in names):
            if not (os.path.islink(path) or os.access(path, os.R_OK | os.W_OK | os.X_OK)):
                with suppress(OSError):
                    os.chmod(path, 0o700)
    shutil.rmtree(folder, ignore_errors=True)


@contextmanager
def downloads(tool: str) -> Iterator[Path]:
    """One tool's package cache, safe from pruning."""
    with file_lock(cache_dir() / "downloads.lock", fcntl.LOCK_SH):
        yield cache_dir() / "downloads" / tool


def files_under(folder: Path | str) -> Iterator[tuple[str, os.stat_result]]:
    """Every file and link. Another run may be deleting them meanwhile."""
    for parent, folders, files in os.walk(folder):
        for name in folders + files:
            path = os.path.join(parent, name)
            try:
                if name not in folders or os.path.islink(path):
                    yield path, os.lstat(path)
            except (FileNotFoundError, PermissionError):
                continue


def disk_use(*folders: Path) -> int:
    """Counts a file once, however many links it has. A full cache has 600,000 files, too many to walk in Python."""
    # It complains of files that another run deletes meanwhile, and still gives the total.
    listing = subprocess.run(["du", "-skc", "--", *folders], capture_output=True, check=False).stdout
    return 1024 * int(listing.splitlines()[-1].split()[0])


def record_growth(size: int) -> None:
    """Measuring a large cache takes seconds, so a running total says when that is worth doing."""
    with ledger().open("a") as stream:
        stream.write(f"{size}\n")


def ledger() -> Path:
    return cache_dir() / "growth"
