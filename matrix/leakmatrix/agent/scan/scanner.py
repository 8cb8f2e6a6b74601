"""Finds the blocks that a process has lost since it was first scanned.

Only a page that has changed can point to a new block. So a scan hashes every page, and reads the words of the few that
differ from the scan before. Blocks that were there before count as reachable, so memory lost at start-up is ignored.
"""

import collections
import contextlib
import os
import signal
import struct
import sys
import time
from bisect import bisect_right

from ..outside.family import listing, stat_fields
from .glibc_heap import HEADER, Heap, UnreadableHeap
from .process_memory import PAGE, ProcessMemory
from .reachability import Marker

MYPY = False
if MYPY:
    from typing import Any, Iterator

MOST_PROCESSES, MOST_TYPES = 9, 5
MOST_CHANGED_BYTES, MOST_NEW_BLOCKS = 512 << 20, 1000000
LOST_SHARE = 0.1
ATTEMPTS, STOP_SECONDS = 3, 2.0


class CannotScan(Exception):
    pass


def scan_each(pids, scanners):
    # type: (list[int], dict[int, Scanner]) -> tuple[dict[int, dict[str, Any]], str]
    """What each has lost, and why the others could not be scanned."""
    if struct.calcsize("L") != 8 or sys.byteorder != "little":
        return {}, "it needs a 64-bit little-endian machine"
    found, problem = {}, "no process uses glibc's allocator"
    for pid in pids[:MOST_PROCESSES]:
        try:
            found[pid] = scanners.setdefault(pid, Scanner(pid)).scan()
        except CannotScan as error:
            problem = str(error)
        except EnvironmentError:
            problem = "the system does not let one process read another's memory"
    return found, "" if found else problem


@contextlib.contextmanager
def stopped(pid):
    # type: (int) -> Iterator[ProcessMemory]
    os.kill(pid, signal.SIGSTOP)
    try:
        deadline, tasks = time.time() + STOP_SECONDS, "/proc/%d/task/" % pid
        while any(stat_fields(tasks + task)[:1] not in ([b"T"], [b"Z"], []) for task in listing(tasks)):
            if time.time() > deadline:
                raise CannotScan("the process did not stop")
            time.sleep(0.0002)
        with contextlib.closing(ProcessMemory(pid)) as memory:
            yield memory
    finally:
        os.kill(pid, signal.SIGCONT)


class Scanner(object):
    def __init__(self, pid):
        # type: (int) -> None
        self.pid = pid
        self.hashes = {}  # type: dict[int, int]
        self.used = {}  # type: dict[int, int]
        self.lost = set()  # type: set[int]
        self.sizes_at_first = collections.Counter()  # type: collections.Counter[int]

    def scan(self):
        # type: () -> dict[str, Any]
        for _ in range(ATTEMPTS):  # a thread may have been stopped inside malloc
            try:
                with stopped(self.pid) as memory:
                    return self.compare(memory, Heap(memory))
            except UnreadableHeap:
                time.sleep(0.01)
        raise CannotScan("its heap is not laid out as glibc's is")

    def compare(self, memory, heap):
        # type: (ProcessMemory, Heap) -> dict[str, Any]
        is_first = not self.used
        hashes, changed = self.changed_pages(memory, heap)
        old, used = self.used, heap.used
        new = {} if is_first else {chunk: used[chunk] for chunk in used if chunk not in old or chunk in self.lost}
        self.hashes, self.used, self.lost = hashes, used, set()
        if is_first:
            self.sizes_at_first.update(used.values())
        if not new:
            return {"lost_bytes": 0, "alike_bytes": 0, "lost_blocks": 0, "types": {}}
        skipped = sorted(heap.free + [(chunk + HEADER, chunk + size + HEADER // 2) for chunk, size in new.items()])
        roots = list(without(memory, changed, skipped))
        if len(new) > MOST_NEW_BLOCKS or sum(map(len, roots)) > MOST_CHANGED_BYTES:
            raise CannotScan("too much memory changes between scans")
        marker = Marker(memory, new)
        for data in roots:
            marker.mark_from(data)
        outermost = marker.outermost()
        if not marker.are_spelt_out(outermost, roots):
            self.lost = {block - HEADER for block in marker.unreached}
        return {
            "lost_bytes": sum(new[chunk] for chunk in self.lost),
            "alike_bytes": self.alike_bytes(),
            "lost_blocks": len(self.lost),
            "types": count_types(marker, outermost) if self.lost else {},
        }

    def alike_bytes(self):
        # type: () -> int
        """The growth in blocks of the sizes that are being lost. Stale pointers make many of those seem reachable."""
        lost = collections.Counter(self.used[chunk] for chunk in self.lost)
        gained = collections.Counter(self.used.values()) - self.sizes_at_first if lost else lost
        is_lost = {size: count >= LOST_SHARE * gained[size] for size, count in lost.items()}
        return sum(size * (max(count, gained[size]) if is_lost[size] else count) for size, count in lost.items())

    def changed_pages(self, memory, heap):
        # type: (ProcessMemory, Heap) -> tuple[dict[int, int], list[int]]
        hashes = {}
        for start, end, name in memory.mappings:
            for address, data in memory.pieces(start, end):
                for offset in range(0, len(data), PAGE):
                    hashes[address + offset] = hash(data[offset : offset + PAGE])
                if not name or name.startswith(b"[anon"):
                    heap.add_mapped_chunks(address, data, end)
        return hashes, sorted(page for page in hashes if hashes[page] != self.hashes.get(page))


def without(memory, pages, skipped):
    # type: (ProcessMemory, list[int], list[tuple[int, int]]) -> Iterator[bytes]
    """The contents of these pages, less the skipped ranges, which are sorted and do not overlap."""
    ends = [end for _, end in skipped]
    for page in pages:
        index = bisect_right(ends, page)
        if index < len(skipped) and skipped[index][0] <= page and ends[index] >= page + PAGE:
            continue
        data = bytearray(memory.read(page, PAGE))
        while index < len(skipped) and skipped[index][0] < page + len(data):
            start, end = max(0, skipped[index][0] - page), min(len(data), ends[index] - page)
            data[start:end] = bytearray(end - start)
            index += 1
        yield bytes(data)


def count_types(marker, blocks):
    # type: (Marker, list[int]) -> dict[str, int]
    counts = {}  # type: dict[str, int]
    for block in blocks:
        name = marker.identity(block)[1]
        if name:
            counts[name] = counts.get(name, 0) + 1
    return dict(sorted(counts.items(), key=lambda item: -item[1])[:MOST_TYPES])
