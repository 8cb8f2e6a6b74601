"""How much a sandbox has written."""

import shutil
import time
from collections.abc import Callable, Sequence
from pathlib import Path

from leakmatrix.environment.cache.entries import files_under

LEAST_FILE_BYTES = 4096
REST_SECONDS, REST_PER_COST = 2.0, 50


class Quota:
    """Adding up the files is slow. It is done now and then, and at once if the disk has filled by all that is left."""

    def __init__(self, folders: Sequence[Path], limit: int, elsewhere: Callable[[], int] = lambda: 0) -> None:
        self._folders, self._elsewhere = folders, elsewhere
        self._free = self._free_bytes()
        self._before = self._in_folders()
        self.limit = min(limit, self._free // 2)
        self._written = 0
        self._due = time.monotonic() + REST_SECONDS

    def share_used(self) -> float:
        free, started = self._free_bytes(), time.monotonic()
        if started > self._due or self._free - free > (self.limit - self._written) / 4:
            self._free, self._written = free, self._in_folders() - self._before + self._elsewhere()
            self._due = time.monotonic() + max(REST_SECONDS, REST_PER_COST * (time.monotonic() - started))
        return self._written / max(1, self.limit)

    def _free_bytes(self) -> int:
        return shutil.disk_usage(self._folders[0]).free

    def _in_folders(self) -> int:
        files = (status for folder in self._folders for _, status in files_under(folder))
        return sum(max(LEAST_FILE_BYTES, 512 * status.st_blocks) for status in files)
