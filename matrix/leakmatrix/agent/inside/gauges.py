"""This process's counters, named as in `leakmatrix.samples.Counter`."""

import mmap
import os
import resource

from ..outside.family import HAS_PROC, anonymous_memory
from . import allocators
from .bundled import BundledAllocators

MAPPING_LIMIT = "/proc/sys/vm/max_map_count"
SAFE_SHARE_OF_MAPPINGS = 0.6
SAFE_ADDRESS_ROOM = 512 << 20  # several batches of the fastest leak
RECOUNT_PAGES = 4096  # a mapping takes at least a page
STATM_COLUMNS = (0, 1, 5, 2)  # size, resident, data and shared, as proc(5) calls them


class Gauges(object):
    """Without /proc there is only the heap here, and the host fills in what psutil offers."""

    def __init__(self):
        # type: () -> None
        self.allocator = allocators.find()
        self.bundled = BundledAllocators()
        self.counted_at = 0  # the size of the address space when the mappings were last counted

    def read(self):
        # type: () -> dict[str, int]
        counters = self.bundled.read()
        in_use, taken = self.allocator.read()
        if self.allocator.name:
            counters.update(heap=in_use, held=taken - in_use)
        if HAS_PROC:
            total, resident, private, file_pages = address_space()
            counters.update(
                mapped=private - taken,
                shared=total - private,
                rss=resident,
                file_pages=file_pages,
                private=anonymous_memory("/proc/self") - self.allocator.resident(taken),
                descriptors=len(os.listdir("/proc/self/fd")),
                threads=threads(),
            )
        return counters

    def nears_mapping_limit(self):
        # type: () -> bool
        """At the kernel's limits mmap and malloc fail, often in silence, and a leak would then look flat."""
        size = address_space()[0]
        if not os.path.exists(MAPPING_LIMIT) or size - self.counted_at < RECOUNT_PAGES * mmap.PAGESIZE:
            return False
        has_grown, self.counted_at = self.counted_at > 0, size
        if has_grown and address_room(size) < SAFE_ADDRESS_ROOM:
            return True
        with open("/proc/self/maps", "rb") as mappings, open(MAPPING_LIMIT, "rb") as limit:
            return sum(1 for _ in mappings) > SAFE_SHARE_OF_MAPPINGS * int(limit.read())

    def live(self):
        # type: () -> tuple[int, int]
        """The heap and the mappings apart, since a thread's arena stays mapped when glibc shrinks it."""
        in_use, taken = self.allocator.read()
        return in_use + self.bundled.read().get("bundled", 0), address_space()[2] - taken

    def trim(self):
        # type: () -> int
        before = address_space()[1]
        self.allocator.trim()
        return before - address_space()[1]


def address_space():
    # type: () -> list[int]
    """In bytes: all of it, the resident part, the private writable part, and the resident pages of files."""
    if not HAS_PROC:
        return [0] * len(STATM_COLUMNS)
    descriptor = os.open("/proc/self/statm", os.O_RDONLY)
    pages = os.read(descriptor, 256).split()
    os.close(descriptor)
    return [int(pages[column]) * mmap.PAGESIZE for column in STATM_COLUMNS]


def address_room(size):
    # type: (int) -> float
    """What is left under `ulimit -v` and, where the kernel does not overcommit, under its limit."""
    limit = resource.getrlimit(resource.RLIMIT_AS)[0]
    room = float("inf") if limit == resource.RLIM_INFINITY else limit - size
    with open("/proc/sys/vm/overcommit_memory") as mode, open("/proc/meminfo") as lines:
        if mode.read().strip() != "2":
            return room
        kibibytes = {line.split(":")[0]: int(line.split()[1]) for line in lines}
    return min(room, (kibibytes["CommitLimit"] - kibibytes["Committed_AS"]) << 10)


def threads():
    # type: () -> int
    return len(os.listdir("/proc/self/task")) if HAS_PROC else 0
