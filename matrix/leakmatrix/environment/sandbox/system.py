"""The kernel's calls and tables that Python has no module for."""

import ctypes
import os
import re

_LIBC = ctypes.CDLL(None, use_errno=True)
_ON_DISK = ("ext2", "ext3", "ext4", "xfs", "btrfs", "zfs", "f2fs", "bcachefs")


def call(name: str, *arguments: object) -> int:
    """A function of the C library. Raises `OSError` if it fails."""
    words = (
        os.fsencode(each) if isinstance(each, str) else ctypes.c_long(each) if isinstance(each, int) else each
        for each in arguments
    )
    result: int = getattr(_LIBC, name)(*words)
    if result < 0:
        raise OSError(ctypes.get_errno(), f"{name}: {os.strerror(ctypes.get_errno())}")
    return result


def mounts() -> dict[str, str]:
    """The type of file system at each mount point."""
    with open("/proc/self/mountinfo", "rb") as stream:
        rows = [(line.split()[4], line.partition(b" - ")[2].split()[0]) for line in stream]
    return {
        os.fsdecode(re.sub(rb"\\(\d{3})", lambda code: bytes([int(code[1], 8)]), point)): kind.decode()
        for point, kind in rows
    }


def is_within(path: str, folder: str) -> bool:
    return path == folder or path.startswith(folder.rstrip("/") + "/")


def is_on_disk(path: str) -> bool:
    """Whether it can hold an overlay's writes, and keeps them out of RAM."""
    table, real = mounts(), os.path.realpath(path)
    return table.get(max((point for point in table if is_within(real, point)), key=len, default="")) in _ON_DISK
