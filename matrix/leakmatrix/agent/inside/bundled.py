"""Allocators that a library brings with it. The heap's statistics do not see their memory, so their own are read."""

import ctypes
import os
import sys

from ..outside.family import read
from . import symbols
from .allocators import Jemalloc

MYPY = False
if MYPY:
    from typing import Callable

# A bundled jemalloc has a prefix: Rust's, DuckDB's, or the usual one. Arrow's pools are read through Arrow.
JEMALLOC_NAMES = (b"_rjem_mallctl", b"duckdb_je_mallctl", b"duckdb_mallctl", b"je_mallctl")
SMALLEST_LIBRARY = 1 << 19  # jemalloc alone is larger


class BundledAllocators(object):
    def __init__(self):
        # type: () -> None
        self.readers = {}  # type: dict[str, Callable[[], int]]
        self.searched = set()  # type: set[bytes]
        self.modules = 0

    def read(self):
        # type: () -> dict[str, int]
        if len(sys.modules) != self.modules:  # a step may import a library too
            self.find()
            self.modules = len(sys.modules)
        return {"bundled": sum(reader() for reader in self.readers.values())} if self.readers else {}

    def find(self):
        # type: () -> None
        pool = getattr(sys.modules.get("pyarrow"), "default_memory_pool", None)
        if pool and getattr(pool(), "backend_name", "") != "system":
            self.readers["pyarrow"] = pool().bytes_allocated
        for row in (line.split(None, 5) for line in read("/proc/self/maps").splitlines() if b"-packages/" in line):
            if int(row[2], 16) == 0 and b".so" in row[5] and row[5] not in self.searched:
                self.searched.add(row[5])
                self.add_jemalloc(row[5], int(row[0].partition(b"-")[0], 16))

    def add_jemalloc(self, path, load_address):
        # type: (bytes, int) -> None
        is_large = os.path.isfile(path) and os.path.getsize(path) > SMALLEST_LIBRARY
        offset = symbols.find_function(path, JEMALLOC_NAMES) if is_large else 0
        if offset:
            pointer, size = ctypes.c_void_p, ctypes.c_size_t
            signature = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_char_p, pointer, pointer, pointer, size)
            allocator = Jemalloc(signature(load_address + offset))
            if allocator.read()[1]:  # it may be built without statistics
                self.readers[os.path.basename(path).decode("utf-8", "replace")] = lambda: allocator.read()[0]
