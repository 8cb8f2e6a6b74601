"""Copies for where an overlay alone cannot take a write."""

import os
import shutil
import stat
from collections.abc import Callable, Iterator
from contextlib import suppress

MOST_BYTES, MOST_ENTRIES = 256 << 20, 2000


def nearest_entries(folder: str, descend: Callable[[os.DirEntry[str]], bool]) -> Iterator[os.DirEntry[str]]:
    """Breadth first, and whole folders only, up to the limit on entries."""
    folders, seen = [folder], 0
    for parent in folders:
        if seen > MOST_ENTRIES:
            return
        with suppress(OSError), os.scandir(parent) as listing:
            for entry in listing:
                seen += 1
                yield entry
                if entry.is_dir(follow_symlinks=False) and descend(entry):
                    folders.append(entry.path)


class Copier:
    """Copies files while they fit into the limit on bytes."""

    def __init__(self) -> None:
        self._room = MOST_BYTES

    def copy(self, source: str, target: str) -> bool:
        with suppress(OSError):
            status = os.lstat(source)
            if stat.S_ISREG(status.st_mode) and status.st_size <= self._room:
                shutil.copyfile(source, target)
                os.chmod(target, status.st_mode & 0o777 | 0o600)
                os.utime(target, ns=(status.st_atime_ns, status.st_mtime_ns))
                self._room -= status.st_size
                return True
        return False
