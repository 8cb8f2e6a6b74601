"""The C allocator's statistics. They show a 16-byte leak long before the resident size moves."""

import ctypes
import mmap

from ..outside.family import stat_fields

MYPY = False
if MYPY:
    from typing import Any

LIBC = ctypes.CDLL(None)
MALLINFO_FIELDS = "arena ordblks smblks hblks hblkhd usmblks fsmblks uordblks fordblks keepcost"
TEST_BLOCK_BYTES = 4 << 20
START_BRK = 44  # its place among the fields of /proc/self/stat, counted from the state
PAGES_AT_A_TIME = 1 << 14


class Allocator(object):
    name = ""

    def read(self):
        # type: () -> tuple[int, int]
        """Bytes in use, and bytes of address space that the allocator has taken for them."""
        return 0, 0

    def resident(self, taken):
        # type: (int) -> int
        """How much of that address space is in memory."""
        return taken

    def trim(self):
        # type: () -> None
        """Hands free memory back to the system."""


class Glibc(Allocator):
    name = "glibc"

    def __init__(self):
        # type: () -> None
        wide = hasattr(LIBC, "mallinfo2")  # from glibc 2.33
        field = ctypes.c_size_t if wide else ctypes.c_uint
        self.modulus = 1 << (8 * ctypes.sizeof(field))
        self.mallinfo = LIBC["mallinfo2" if wide else "mallinfo"]
        fields = [(name, field) for name in MALLINFO_FIELDS.split()]
        self.mallinfo.restype = type("Mallinfo", (ctypes.Structure,), {"_fields_": fields})
        self.last = (self.modulus // 2 - 1,) * 2 if not wide else (0, 0)
        self.heap_start = int((stat_fields("/proc/self") + [b"0"] * 50)[START_BRK])
        self.sbrk = LIBC["sbrk"]
        self.sbrk.restype = ctypes.c_size_t
        self.pages = ctypes.create_string_buffer(PAGES_AT_A_TIME)

    def read(self):
        # type: () -> tuple[int, int]
        info = self.mallinfo()
        self.last = (
            unwrap(info.uordblks + info.hblkhd, self.last[0], self.modulus),
            unwrap(info.arena + info.hblkhd, self.last[1], self.modulus),
        )
        return self.last

    def resident(self, taken):
        # type: (int) -> int
        """Exact for the main heap. The heaps of threads, and large blocks, count in full."""
        end = self.sbrk(ctypes.c_ssize_t(0)) if self.heap_start else 0
        for start in range(self.heap_start, end, PAGES_AT_A_TIME * mmap.PAGESIZE):
            count = min(PAGES_AT_A_TIME, (end - start) // mmap.PAGESIZE)
            if LIBC.mincore(ctypes.c_size_t(start), ctypes.c_size_t(count * mmap.PAGESIZE), self.pages) == 0:
                taken -= self.pages.raw.count(b"\0", 0, count) * mmap.PAGESIZE
        return taken

    def trim(self):
        # type: () -> None
        LIBC.malloc_trim(0)


def unwrap(value, previous, modulus):
    # type: (int, int, int) -> int
    """The number nearest to `previous` that a counter of this width would show as `value`."""
    return previous + (value - previous + modulus // 2) % modulus - modulus // 2


class Jemalloc(Allocator):
    name = "jemalloc"

    def __init__(self, mallctl=None):
        # type: (Any) -> None
        self.mallctl = mallctl or LIBC.mallctl

    def read(self):
        # type: () -> tuple[int, int]
        self.mallctl(b"thread.tcache.flush", None, None, None, ctypes.c_size_t(0))
        epoch = ctypes.c_uint64(1)
        self.mallctl(b"epoch", None, None, ctypes.byref(epoch), ctypes.c_size_t(8))
        return self.stat(b"stats.allocated"), self.stat(b"stats.mapped") + self.stat(b"stats.retained")

    def resident(self, taken):
        # type: (int) -> int
        return self.stat(b"stats.resident")

    def stat(self, name):
        # type: (bytes) -> int
        value, length = ctypes.c_size_t(), ctypes.c_size_t(ctypes.sizeof(ctypes.c_size_t))
        self.mallctl(name, ctypes.byref(value), ctypes.byref(length), None, ctypes.c_size_t(0))
        return value.value

    def trim(self):
        # type: () -> None
        self.mallctl(b"arena.4096.purge", None, None, None, ctypes.c_size_t(0))  # 4096 stands for all arenas


class Tcmalloc(Allocator):
    name = "tcmalloc"

    def read(self):
        # type: () -> tuple[int, int]
        return self.stat(b"generic.current_allocated_bytes"), self.stat(b"generic.heap_size")

    def resident(self, taken):
        # type: (int) -> int
        return taken - self.stat(b"tcmalloc.pageheap_unmapped_bytes")

    def stat(self, name):
        # type: (bytes) -> int
        value = ctypes.c_size_t()
        LIBC.MallocExtension_GetNumericProperty(name, ctypes.byref(value))
        return value.value

    def trim(self):
        # type: () -> None
        LIBC.MallocExtension_ReleaseFreeMemory()


def find():
    # type: () -> Allocator
    """The allocator whose statistics move when we allocate. Under musl or macOS there is none."""
    for kind in (Jemalloc, Tcmalloc, Glibc):
        try:
            allocator = kind()
            before = allocator.read()[0]
        except AttributeError:  # its functions are not in this process
            continue
        if sees_a_block(allocator, before):
            return allocator
    return Allocator()


def sees_a_block(allocator, before):
    # type: (Allocator, int) -> bool
    malloc, free = LIBC["malloc"], LIBC["free"]
    malloc.restype, free.argtypes = ctypes.c_void_p, [ctypes.c_void_p]
    # Small blocks: freeing a large one would raise glibc's mmap threshold, and so change what is measured.
    blocks = [malloc(TEST_BLOCK_BYTES // 64) for _ in range(64)]
    seen = allocator.read()[0] - before
    for block in blocks:
        free(block)
    return seen >= TEST_BLOCK_BYTES // 2
