"""One pass over a process's memory, which keeps its blocks and the pointers between them, and none of its data.

Any word that could be a pointer counts as one. A node costs 16 B and a pointer 4 B, or 8 B during the pass.
"""

from array import array
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from leakmatrix.snapshot import glibc, jemalloc, pymalloc
from leakmatrix.snapshot.cuts import BUNDLED, CHUNK, FREE, KIND_BITS, ROOT, SPARE
from leakmatrix.snapshot.memory import PAGE, WORD, Mapping, Memory, Space, Unreadable, Window, Words
from leakmatrix.snapshot.pointers import ADDRESS_BITS, LOW_HALF, PointerFinder, hide_what_is_no_reference
from leakmatrix.snapshot.python_types import Types

Nodes = NDArray[np.integer]
Mask = NDArray[np.bool_]
PageFilter = Callable[[Window], Mask]
# It is given the objects' places and type numbers, and where each node ends, all in words of the window.
Entries = Callable[[Space, Types, Window, Words, Words, Words], tuple[Words, Words]]

NEAR_START = 64  # an owner points this near to the start of a buffer, at the most
SLICE = 1 << 16  # work is done in parts of this size, to keep temporary arrays small
MOST_REFERENCES, MOST_EDGES = 255, (1 << 31) - 1
EARLY_BYTES = 64 << 10


def slices(count: int) -> Iterator[slice]:
    return (slice(start, min(count, start + SLICE)) for start in range(0, count, SLICE))


def among(values: Words, ordered: Words) -> Mask:
    found = np.zeros(len(values), np.bool_)
    for part in slices(len(values) if len(ordered) else 0):
        found[part] = ordered[np.minimum(np.searchsorted(ordered, values[part]), len(ordered) - 1)] == values[part]
    return found


@dataclass
class Graph:
    """Node 0 stands for nothing, and the last node only ends the one before it."""

    space: Space
    types: Types
    starts: Words
    forms: NDArray[np.uint8]  # the kind of cut, and above it the words that come before the object
    type_numbers: NDArray[np.uint16]
    references: NDArray[np.uint8]  # an object's reference count, up to `MOST_REFERENCES`
    first_edges: NDArray[np.int32]
    edges: NDArray[np.int32]  # the node that is pointed to; its complement if the pointer is not as an owner's would be
    searched: list[tuple[int, int]]  # the ranges that were searched for pointers, none longer than a window
    free_bytes: int  # resident, and kept by an allocator for later
    problem: str  # why malloc's blocks are not known

    def __len__(self) -> int:
        return len(self.starts)

    def are(self, kind: int) -> Mask:
        return self.forms & KIND_BITS == kind  # type: ignore[no-any-return]

    def are_blocks(self) -> Mask:
        return self.forms & KIND_BITS >= CHUNK

    def objects(self, *kinds: str) -> Nodes:
        return np.flatnonzero(self.types.are(*kinds)[self.type_numbers])

    def sizes(self, nodes: Nodes) -> Words:
        return self.starts[nodes + 1] - self.starts[nodes]

    def addresses(self, nodes: Nodes) -> Words:
        """Of the objects in these blocks."""
        return self.starts[nodes] + (self.forms[nodes] & ~np.uint8(KIND_BITS))

    def address(self, node: int) -> int:
        return int(self.starts[node]) + (int(self.forms[node]) & ~KIND_BITS)

    def nodes_at(self, addresses: Words | list[int]) -> Nodes:
        return np.maximum(np.searchsorted(self.starts, addresses, "right") - 1, 0)

    def types_in_use(self) -> Nodes:
        nodes = self.nodes_at([each.address for each in self.types.known])
        return nodes[self.forms[nodes] & KIND_BITS >= CHUNK]

    def sources_of(self, places: Nodes) -> Nodes:
        """Of the edges at these places."""
        return np.searchsorted(self.first_edges, places.astype(np.int32), "right") - 1

    def edges_from(self, nodes: Nodes) -> Iterator[tuple[Nodes, Nodes]]:
        """Sources and edges, in parts."""
        for part in slices(len(nodes)):
            some = nodes[part]
            firsts = self.first_edges[some]
            counts = self.first_edges[some + 1] - firsts
            ends = np.cumsum(counts)
            for span in slices(int(ends[-1])):
                taken = np.clip(ends, span.start, span.stop) - np.clip(ends - counts, span.start, span.stop)
                places = np.arange(span.start, span.stop) + np.repeat(firsts - (ends - counts), taken)
                yield np.repeat(some, taken), self.edges[places]

    def owned_by(self, nodes: Nodes) -> Nodes:
        found = [np.unique(edges[edges > 0]) for _, edges in self.edges_from(nodes)]
        return np.unique(np.concatenate([np.zeros(0, np.int32), *found]))


def read_graph(memory: Memory, pages: PageFilter | None = None, entries: Entries | None = None) -> Graph:
    """With `pages`, the process is paused, and only those that it picks are searched for objects and pointers.

    `entries` adds to an object's pointers, and may first wipe some of the window's own.
    """
    early = {} if pages else _variables(Space(memory))
    space = Space(memory)
    if not space.mappings:
        raise Unreadable("it has ended")
    sweep = _Sweep(space, pages, entries)
    for mapping in space.mappings:
        for window in space.windows(mapping):
            if (old := early.pop(window.address, None)) is not None:
                window.words[: len(old)] = old[: len(window.words)]
            sweep.add(mapping, window)
    return sweep.finish()


def _variables(space: Space) -> dict[int, Words]:
    """Libraries' variables are read first, or in a running process they would point to blocks newer than ours."""
    firsts = (each._replace(end=min(each.end, each.start + EARLY_BYTES)) for each in space.mappings)
    windows = (window for each in firsts if space.library_at(each.start) for window in space.windows(each))
    return {window.address: window.pages.ravel() for window in windows}


class _Sweep:
    def __init__(self, space: Space, pages: PageFilter | None, entries: Entries | None) -> None:
        self._space, self._pages, self._entries = space, pages, entries
        self._heaps, self._types, self._finder = glibc.Heaps(space), Types(space), PointerFinder(space.mappings)
        # A slab's record is read long before its blocks, so only a paused process will do.
        self._slabs = jemalloc.Slabs(space) if pages else None
        self._searched: list[tuple[int, int]] = []
        self._later = np.zeros(0, np.int64)  # cuts beyond the last window
        self._kind, self._free_bytes = ROOT, 0  # of the node that the last window ended in
        # These grow in place, which numpy's arrays cannot.
        self._starts, self._forms, self._numbers = array("q", [0]), array("B", [FREE]), array("H", [0])
        self._references, self._first_edges, self._pointers = array("B", [0]), array("i", [0]), array("q")

    def add(self, mapping: Mapping, window: Window) -> None:
        starts, kinds, ends = self._cut(mapping, window)
        is_searched = self._pages(window) if self._pages else window.touched
        numbers, headers, references = np.zeros((3, len(starts)), np.int64)
        firsts = (starts - window.address) // WORD
        places = pointers = np.zeros(0, np.int64)
        if is_searched.any():
            bounds = window.address + np.flatnonzero(np.diff(is_searched, prepend=False, append=False)) * PAGE
            self._searched += zip(bounds[::2].tolist(), bounds[1::2].tolist(), strict=True)
            blocks = np.flatnonzero((kinds >= CHUNK) & (kinds != BUNDLED) & (firsts >= 0))
            if self._pages:  # an object's header may end on the page after its first
                first_pages = firsts[blocks] * WORD // PAGE
                blocks = blocks[is_searched[first_pages] | np.append(is_searched, True)[first_pages + 1]]
            numbers[blocks], headers[blocks] = self._types.identify(window, firsts[blocks], (ends - starts)[blocks])
            objects = np.flatnonzero(numbers)
            at = firsts[objects] + headers[objects]
            references[objects] = np.minimum(window.words[at] & LOW_HALF, MOST_REFERENCES)
            hide_what_is_no_reference(window.words, at, self._types.traits[numbers[objects]], headers[objects])
            lasts = (ends - window.address) // WORD
            entries = self._entries and self._entries(self._space, self._types, window, at, numbers[objects], lasts)
            places, pointers = self._finder.find(window, is_searched)
            raw = blocks[(kinds[blocks] == CHUNK) & (numbers[blocks] == 0)]
            places, pointers = self._finder.joined(
                places, pointers, firsts[raw], glibc.masked_links(window, starts[raw])
            )
            if entries:
                places, pointers = self._finder.joined(places, pointers, *entries)
        if len(self._pointers) + len(pointers) > MOST_EDGES:
            raise Unreadable("it holds too many pointers")
        first_edges = len(self._pointers) + np.searchsorted(places, firsts)
        self._append(starts, kinds | headers * WORD, numbers, references, first_edges, pointers)

    def _append(self, *values: Words) -> None:
        columns = (self._starts, self._forms, self._numbers, self._references, self._first_edges, self._pointers)
        for column, more in zip(columns, values, strict=True):
            column.frombytes(more.astype(column.typecode, copy=False).view(np.uint8).data)

    def _cut(self, mapping: Mapping, window: Window) -> tuple[Words, Words, Words]:
        """The nodes that start before the window's end, their kinds and their ends."""
        cuts = _merged(
            [self._later, *self._heaps.cuts(mapping, window), *(self._slabs.cuts(window) if self._slabs else ())]
        )
        pages = window.address + np.arange(len(window.touched)) * PAGE
        is_unowned = window.touched & (self._kinds_at(cuts, pages) == ROOT)
        if not mapping.name and is_unowned.any():
            cuts = _merged([cuts, *pymalloc.cuts(window, is_unowned)])
            is_unowned &= self._kinds_at(cuts, pages) == ROOT
        if is_unowned.any():
            cuts = _merged([cuts, pages[is_unowned]])
        starts, kinds = cuts & ~KIND_BITS, cuts & KIND_BITS
        count = int(np.searchsorted(starts, window.end))
        self._count_free(window, starts[:count], kinds[:count])
        self._later, self._kind = cuts[count:], kinds[count - 1] if count else self._kind
        return starts[:count], kinds[:count], np.append(starts[1:], mapping.end)[:count]

    def _kinds_at(self, cuts: Words, addresses: Words) -> Words:
        before = np.searchsorted(cuts, addresses | KIND_BITS, "right") - 1
        return np.where(before >= 0, cuts[before] & KIND_BITS if len(cuts) else 0, self._kind)

    def _count_free(self, window: Window, starts: Words, kinds: Words) -> None:
        kinds, bounds = np.append(self._kind, kinds), np.concatenate([[window.address], starts, [window.end]])
        free = np.flatnonzero((kinds == FREE) | (kinds == SPARE))
        pages, resident = np.arange(window.address, window.end + 1, PAGE), np.append(0, np.cumsum(window.touched))
        up_to_end, up_to_start = (np.interp(bounds[free + side], pages, resident) for side in (1, 0))
        self._free_bytes += int((up_to_end - up_to_start).sum() * PAGE)

    def finish(self) -> Graph:
        cuts = np.append(self._later, ADDRESS_BITS + 1 | FREE)
        zeros = np.zeros_like(cuts)
        self._append(cuts & ~KIND_BITS, cuts & KIND_BITS, zeros, zeros, zeros + len(self._pointers), zeros[:0])
        graph = Graph(
            self._space,
            self._types,
            np.frombuffer(self._starts, np.int64),
            np.frombuffer(self._forms, np.uint8),
            np.frombuffer(self._numbers, np.uint16),
            np.frombuffer(self._references, np.uint8),
            np.frombuffer(self._first_edges, np.int32),
            np.zeros(0, np.int32),
            self._searched,
            self._free_bytes,
            self._heaps.problem,
        )
        waiting = self._heaps.in_fast_bins()
        nodes = graph.nodes_at(waiting)
        nodes = nodes[(graph.starts[nodes] == waiting) & (graph.forms[nodes] == CHUNK)]
        graph.forms[nodes] = FREE
        graph.free_bytes += int(graph.sizes(nodes).sum())
        graph.edges = self._resolved(graph)
        return graph

    def _resolved(self, graph: Graph) -> NDArray[np.int32]:
        """Each pointer becomes an edge, in the first half of the same buffer."""
        count = len(self._pointers)
        pointers, edges = np.frombuffer(self._pointers, np.int64), np.frombuffer(self._pointers, np.int32)
        for part in slices(count):
            edges[part] = _edges(graph, pointers[part])
        del pointers, edges
        with suppress(BufferError):  # a profiler, such as a dask worker's, may still hold a frame with a view of it
            del self._pointers[(count + 1) // 2 :]
        return np.frombuffer(self._pointers, np.int32)[:count]


def _edges(graph: Graph, pointers: Words) -> Nodes:
    nodes = graph.nodes_at(pointers)
    kinds, offsets = graph.forms[nodes] & KIND_BITS, pointers - graph.addresses(nodes)
    # The allocator's own lists point to the next chunk's header, which is the end of this one.
    is_header = (kinds == CHUNK) & (graph.starts[nodes + 1] - pointers == glibc.HEADER)
    is_owner = (offsets >= 0) & (offsets < np.where(graph.type_numbers[nodes] > 0, WORD, NEAR_START + 1))
    return np.where((kinds >= CHUNK) & ~is_header, np.where(is_owner, nodes, ~nodes), 0)


def _merged(parts: list[Words]) -> Words:
    cuts = np.sort(np.concatenate(parts), kind="stable")
    return cuts[np.append(cuts[1:] | KIND_BITS != cuts[:-1] | KIND_BITS, True)] if len(cuts) else cuts
