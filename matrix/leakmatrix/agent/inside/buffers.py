"""Arrays that were allocated up front. Their pages become memory only as they are written, up to their size."""

import ctypes
import mmap
import sys

from .allocators import LIBC

MYPY = False
if MYPY:
    from typing import Any

SMALLEST = 1 << 20


def array_types():
    # type: () -> set[Any]
    names = (("numpy", "ndarray"), ("torch", "Tensor"))
    return {getattr(sys.modules.get(module), name, None) for module, name in names} - {None}


def extent(item):
    # type: (Any) -> tuple[int, int]
    """The address and size of the memory that it owns, if that is large."""
    try:
        if item.nbytes < SMALLEST:
            return 0, 0
        if hasattr(item, "__array_interface__"):
            return item.__array_interface__["data"][0], item.nbytes * item.flags.owndata
        return item.data_ptr(), item.nbytes * (item.device.type == "cpu")
    except Exception:  # a sparse or a symbolic tensor
        return 0, 0


def written_bytes(item):
    # type: (Any) -> int
    address, size = extent(item)
    start = address - address % mmap.PAGESIZE
    pages = ctypes.create_string_buffer(size // mmap.PAGESIZE)
    if not size or LIBC.mincore(ctypes.c_size_t(start), ctypes.c_size_t(len(pages) * mmap.PAGESIZE), pages) != 0:
        return 0
    return (len(pages) - pages.raw.count(b"\0")) * mmap.PAGESIZE
