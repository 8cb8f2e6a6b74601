"""Lists the blocks of glibc's heap on a 64-bit machine, by walking their headers.

A chunk starts 16 B before the address that malloc returns. Its second word is its size, with flags in the low bits.
"""

import re
import struct

from .process_memory import PAGE, WORD

MYPY = False
if MYPY:
    from .process_memory import ProcessMemory

HEADER, SMALLEST = 16, 32
PREVIOUS_IN_USE, IS_MMAPPED, FLAGS = 1, 2, 15
WINDOW_BYTES = 1 << 16
THREAD_HEAP_ALIGNMENT = 64 << 20
# A thread's heap starts with a header, and the first heap of an arena has the arena's state after that.
HEAP_HEADER_BYTES, ARENA_STATE_BYTES = (32, 48), (2200, 2192)
FAST_BINS, FAST_BINS_OFFSET = 10, 16  # a word earlier before glibc 2.27
TOP_OFFSET = 96
LIBC = re.compile(b"/libc[-.]")
MAPPED_HEADER = struct.Struct("LL")


class UnreadableHeap(Exception):
    pass


class Heap(object):
    def __init__(self, memory):
        # type: (ProcessMemory) -> None
        self.memory = memory
        self.used = {}  # type: dict[int, int]  # the start of each chunk, to its size
        self.free = []  # type: list[tuple[int, int]]  # start and end
        self.arenas = set()  # type: set[int]
        self.mapped_up_to = 0
        main = [(start, end) for start, end, name in memory.mappings if name == b"[heap]"]
        if not main or not self.walk(main[0][0], main[-1][1]):
            raise UnreadableHeap
        self.add_main_arena(self.free[-1][0] - HEADER)
        for start, _, name in memory.mappings:
            if start % THREAD_HEAP_ALIGNMENT == 0 and not name.startswith(b"/"):
                self.add_thread_heap(start)
        for arena in self.arenas:
            self.free_fast_bins(arena)

    def add_main_arena(self, top):
        # type: (int) -> None
        """It is among the C library's variables, and is known by its pointer to the last chunk."""
        for start, end, name in self.memory.mappings:
            offset = self.memory.read(start, end - start).find(struct.pack("L", top)) if LIBC.search(name) else -1
            if offset >= 0:
                self.arenas.add(start + offset - TOP_OFFSET)

    def add_thread_heap(self, start):
        # type: (int) -> None
        arena, _previous, size = self.memory.words(start, 3 * WORD) or (0, 0, 0)
        header = arena % THREAD_HEAP_ALIGNMENT
        if header not in HEAP_HEADER_BYTES or self.memory.word(arena - header) != arena:
            return
        is_first = arena - header == start
        offsets = [-(-(header + state) // HEADER) * HEADER for state in ARENA_STATE_BYTES] if is_first else [header]
        if not any(self.walk(start + offset, start + size) for offset in offsets):
            raise UnreadableHeap
        self.arenas.add(arena)

    def free_fast_bins(self, arena):
        # type: (int) -> None
        """Small freed chunks wait in these lists, still marked as in use."""
        for first in self.memory.words(arena + FAST_BINS_OFFSET - WORD, (FAST_BINS + 1) * WORD):
            # Links are masked from glibc 2.32 on. In a heap at low addresses, as Debian's Python has, a masked link
            # can equal a chunk's address by chance. So each reading is tried on the whole list.
            _, chunks = max(self.fast_bin(first, is_masked) for is_masked in (True, False))
            for chunk in chunks:
                self.free.append((chunk + HEADER, chunk + self.used.pop(chunk)))

    def fast_bin(self, first, is_masked):
        # type: (int, bool) -> tuple[tuple[bool, int], set[int]]
        """How well the list reads (whether it ends as it should, and its length), and its chunks."""
        chunks, chunk = set(), first  # type: set[int], int
        while chunk in self.used and self.used[chunk] == self.used[first] and chunk not in chunks:
            chunks.add(chunk)
            chunk = self.memory.word(chunk + HEADER) ^ ((chunk + HEADER) >> 12 if is_masked else 0)
        return (chunk == 0, len(chunks)), chunks

    def walk(self, start, end):
        # type: (int, int) -> bool
        """False unless the chunks fill the region exactly."""
        starts, sizes, at = [], [], start
        while at < end - HEADER:
            words = self.memory.words(at, min(WINDOW_BYTES, end - at))
            index, last = 0, len(words) - 1
            while index < last:
                size = words[index + 1]
                starts.append(at + index * WORD)
                sizes.append(size)
                if size < HEADER:
                    break
                index += size >> 4 << 1
            if not index:
                return False
            at += index * WORD
        # A full heap of a thread ends in an empty header.
        if at not in (end, end - HEADER):
            return False
        for chunk, size, following in zip(starts, sizes, sizes[1:] + [0]):  # noqa: B905
            if following & PREVIOUS_IN_USE and size >= SMALLEST:
                self.used[chunk] = size & ~FLAGS
            else:
                self.free.append((chunk + HEADER, chunk + (size & ~FLAGS)))
        return True

    def add_mapped_chunks(self, address, data, mapping_end):
        # type: (int, bytes, int) -> None
        """A large block has a mapping of its own, with a header at the start of its first page."""
        for offset in range(0, len(data), PAGE):
            padding, size = MAPPED_HEADER.unpack_from(data, offset)
            chunk = address + offset
            fits = PAGE < size <= mapping_end - chunk + IS_MMAPPED
            if padding == 0 and size % PAGE == IS_MMAPPED and fits and chunk >= self.mapped_up_to:
                self.used[chunk] = size - IS_MMAPPED
                self.mapped_up_to = chunk + size - IS_MMAPPED
