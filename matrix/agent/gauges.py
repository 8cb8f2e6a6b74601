"""This process's counters, named as in `matrix.samples.Counter`."""

import mmap
import os

from . import allocators

HAS_PROC = os.path.exists("/proc/self/statm")
MAPPING_LIMIT = "/proc/sys/vm/max_map_count"
SAFE_SHARE_OF_MAPPINGS = 0.6
RECOUNT_PAGES = 4096  # a mapping takes at least a page


class Gauges(object):
    """Without /proc there is only the heap here, and the host fills in what psutil offers."""

    def __init__(self):
        # type: () -> None
        self.allocator = allocators.find()
        self.counted_at = 0  # the size of the address space when the mappings were last counted

    def read(self):
        # type: () -> dict[str, int]
        in_use, taken = self.allocator.read()
        counters = {"heap": in_use, "held": taken - in_use} if self.allocator.name else {}
        if HAS_PROC:
            total, resident, private = address_space()
            counters.update(
                mapped=private - taken,
                shared=total - private,
                rss=resident,
                descriptors=len(os.listdir("/proc/self/fd")),
                threads=len(os.listdir("/proc/self/task")),
            )
        return counters

    def nears_mapping_limit(self):
        # type: () -> bool
        """At the kernel's limit mmap fails, often in silence, and a leak of mappings would then look flat."""
        size = address_space()[0]
        if not os.path.exists(MAPPING_LIMIT) or size - self.counted_at < RECOUNT_PAGES * mmap.PAGESIZE:
            return False
        self.counted_at = size
        with open("/proc/self/maps", "rb") as mappings, open(MAPPING_LIMIT, "rb") as limit:
            return sum(1 for _ in mappings) > SAFE_SHARE_OF_MAPPINGS * int(limit.read())

    def live(self):
        # type: () -> tuple[int, int]
        """The heap and the mappings apart, since a thread's arena stays mapped when glibc shrinks it."""
        in_use, taken = self.allocator.read()
        return in_use, address_space()[2] - taken

    def trim(self):
        # type: () -> int
        before = address_space()[1]
        self.allocator.trim()
        return before - address_space()[1]


def address_space():
    # type: () -> tuple[int, int, int]
    """All of it, the resident part, and the private writable part, in bytes."""
    if not HAS_PROC:
        return 0, 0, 0
    descriptor = os.open("/proc/self/statm", os.O_RDONLY)
    pages = os.read(descriptor, 256).split()
    os.close(descriptor)
    return int(pages[0]) * mmap.PAGESIZE, int(pages[1]) * mmap.PAGESIZE, int(pages[5]) * mmap.PAGESIZE
