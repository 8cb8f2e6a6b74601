"""Cuts glibc's heaps into chunks, on a 64-bit machine, by walking their headers.

A chunk starts 16 B before the address that malloc returns. Its second word is its size, with flags in the low bits.
An arena's layout changes between releases, so it is measured from its last bin, which is always empty.
"""

import re

import numpy as np

from leakmatrix.snapshot.cuts import CHUNK, FREE, ROOT, SPARE
from leakmatrix.snapshot.memory import HEAP, PAGE, WORD, Mapping, Space, Window, Words

HEADER, SMALLEST, SMALLEST_BUFFER = 16, 32, 512
PREVIOUS_IN_USE, IS_MMAPPED, NEVER_IN_A_HEAP, FLAGS = 1, 2, 2 | 8, 15
# glibc 2.43 leaves the header out of a mapped chunk's size.
MAPPED_SIZE_ENDINGS = (0, PAGE - HEADER)
THREAD_HEAP_ALIGNMENT, THREAD_HEAP_HEADERS = 64 << 20, (32, 48)
FAST_BINS = 10  # gone in glibc 2.43
FAST_BINS_TO_LAST_BIN, LAST_BIN_TO_ARENA_END = (FAST_BINS + 2 + 252) * WORD, 9 * WORD
CONVINCING_CHUNKS, MOST_GUESSES = 8, 256
MOST_UNREAD_SHARE = 0.25
LIBC = re.compile(r"/libc(\.so\.6|-2\.)")


class Heaps:
    """Is given each window in the order of their addresses."""

    def __init__(self, space: Space) -> None:
        self._space = space
        self._last_bins: list[int] = []
        self._at = self._end = 0  # the next header, and the end of the heap that is being walked
        self._is_astray = False  # the heap changed under the walk, which has to find a header again
        self._mapped_up_to = 0
        self._heap_bytes = self._walked_bytes = 0

    @property
    def problem(self) -> str:
        if not self._heap_bytes or not (self._last_bins or self._walked_bytes):
            return "it does not use glibc's allocator"
        if not self._last_bins or self._walked_bytes < (1 - MOST_UNREAD_SHARE) * self._heap_bytes:
            return "its heap is not laid out as that of glibc 2.28 to 2.43"
        return ""

    def cuts(self, mapping: Mapping, window: Window) -> list[Words]:
        if LIBC.search(mapping.name):
            self._last_bins += _last_bin(window.address, window.words)
        elif mapping.name == HEAP and self._end != mapping.end:
            self._begin(mapping.start, mapping.end)
        elif not mapping.name and window.address % THREAD_HEAP_ALIGNMENT == 0:
            self._begin_thread_heap(window)
        if window.address < self._end:
            return self._chunks(window)
        return [] if mapping.name else [self._mapped_chunks(mapping, window)]

    def in_fast_bins(self) -> Words:
        """Small freed blocks wait in these lists, still marked as in use."""
        blocks: list[int] = []
        for last_bin in self._last_bins:
            for place, first in enumerate(self._space.words(last_bin - FAST_BINS_TO_LAST_BIN, FAST_BINS)):
                # Links are masked from glibc 2.32 on. In a heap at low addresses, as Debian's Python has, a masked link
                # can equal a chunk's address by chance. So each reading is tried on the whole list.
                size = SMALLEST + HEADER * place
                masked, plain = (self._fast_bin(first, size, is_masked) for is_masked in (True, False))
                blocks += masked if len(masked) > len(plain) else plain
        return np.array(blocks, np.int64)

    def _fast_bin(self, chunk: int, size: int, is_masked: bool) -> set[int]:
        blocks: set[int] = set()
        while chunk and chunk % HEADER == 0 and chunk + HEADER not in blocks:
            own_size, link = self._space.words(chunk + WORD, 2)
            if own_size & ~FLAGS != size:
                break
            blocks.add(chunk + HEADER)
            chunk = link ^ ((chunk + HEADER) >> 12 if is_masked else 0)
        return blocks

    def _begin(self, first_chunk: int, end: int) -> None:
        self._at, self._end, self._is_astray = first_chunk, end, False
        self._heap_bytes += end - first_chunk

    def _begin_thread_heap(self, window: Window) -> None:
        """It starts with a header, and the first heap of an arena has the arena's state after that."""
        arena, _previous, size = window.words[:3].tolist()
        header = arena % THREAD_HEAP_ALIGNMENT
        if header not in THREAD_HEAP_HEADERS or self._space.word(arena - header) != arena:
            return
        first_chunk = window.address + header
        if arena == first_chunk:
            for last_bin in _last_bin(window.address, window.words[: PAGE // WORD]):
                self._last_bins.append(last_bin)
                first_chunk = -(-(last_bin + LAST_BIN_TO_ARENA_END) // HEADER) * HEADER
        self._begin(first_chunk, window.address + min(size, THREAD_HEAP_ALIGNMENT))

    def _chunks(self, window: Window) -> list[Words]:
        # A full heap of a thread ends in an empty header.
        count = (min(window.end, self._end - HEADER) - window.address) // HEADER
        sizes = window.words[1 : 2 * count : 2]
        room = (self._end - window.address) // HEADER - np.arange(count)
        strides = np.where((sizes & NEVER_IN_A_HEAP == 0) & (sizes > 0) & (sizes >> 4 <= room), sizes >> 4, 0)
        place, cuts = max(0, self._at - window.address) // HEADER, []
        self._is_astray |= self._at < window.address
        while place < count:
            if self._is_astray:
                place = _first_convincing(strides, place)
            if places := _walk(strides, place):
                cuts.append(self._cut(window, np.array(places), strides))
                place = places[-1] + int(strides[places[-1]])
            self._is_astray = place < count or not places
            self._at = window.address + place * HEADER
            # The last chunk reaches past the heap's end if the heap has grown since we read where it ends.
            if place < count and room[place] < sizes[place] >> 4 < THREAD_HEAP_ALIGNMENT // HEADER:
                self._walked_bytes += self._end - self._at
                self._at, self._is_astray = self._end, False
                break
        return cuts

    def _cut(self, window: Window, places: Words, strides: Words) -> Words:
        blocks, sizes = window.address + (places + 1) * HEADER, strides[places] * HEADER
        after = int(blocks[-1] + sizes[-1])
        is_top = after - HEADER == self._end
        following = np.append(window.words[2 * places[1:] + 1], 0 if is_top else self._space.word(after - WORD))
        kinds = np.where((following & PREVIOUS_IN_USE != 0) & (sizes >= SMALLEST), CHUNK, SPARE)
        kinds[(kinds == SPARE) & (sizes < SMALLEST_BUFFER)] = FREE
        self._walked_bytes += int(sizes.sum())
        return np.append(blocks | kinds, min(after, self._end) | ROOT)

    def _mapped_chunks(self, mapping: Mapping, window: Window) -> Words:
        """A large block has a mapping of its own, with a header at the start of its first page."""
        padding, sizes = window.pages[:, 0], window.pages[:, 1]
        cuts = []
        for page in np.flatnonzero((padding == 0) & (sizes > PAGE) & (sizes & FLAGS == IS_MMAPPED)):
            chunk, size = window.address + int(page) * PAGE, int(sizes[page]) & ~FLAGS
            if size % PAGE in MAPPED_SIZE_ENDINGS and chunk >= self._mapped_up_to and chunk + size <= mapping.end:
                self._mapped_up_to = chunk + -(-size // PAGE) * PAGE
                cuts += [chunk + HEADER | CHUNK, self._mapped_up_to | ROOT]
        return np.array(cuts, np.int64)


def masked_links(window: Window, blocks: Words) -> Words:
    """Where each block's first word leads if it is a link in a thread's cache of freed blocks, and otherwise 0."""
    places = (blocks - window.address) // WORD
    first, key = window.words[places], window.words[places + 1]
    links = first ^ (blocks >> 12)
    return np.where((links % HEADER == 0) & ((key >> 48 != 0) | (links >> 32 != 0)), links, 0)


def _last_bin(address: int, words: Words) -> list[int]:
    """Both links of an empty bin point to just before themselves."""
    is_empty = (words[:-1] == address + (np.arange(len(words) - 1) - 2) * WORD) & (words[:-1] == words[1:])
    places = np.flatnonzero(is_empty)
    return [address + int(places[-1]) * WORD] if len(places) else []


def _walk(strides: Words, place: int) -> list[int]:
    """The headers from this one on, up to the window's end or to a word that is no chunk's size."""
    places, view, count = [], strides.data, len(strides)
    while place < count and (stride := view[place]):
        places.append(place)
        place += stride
    return places


def _first_convincing(strides: Words, place: int) -> int:
    for guess in (place + np.flatnonzero(strides[place:])[:MOST_GUESSES]).tolist():
        if len(_walk(strides, guess)) >= CONVINCING_CHUNKS:
            return int(guess)
    return len(strides)
