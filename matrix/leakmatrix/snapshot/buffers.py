"""Reads a collection's entries at the moment that the collection itself is read.

A collection that grows moves its entries to a new buffer now and then. A pass over a running process could miss both
the old buffer and the new. And the buffers of an allocator that we do not know are in no block at all.
"""

import numpy as np

from leakmatrix.snapshot.graph import Graph, Nodes, among, slices
from leakmatrix.snapshot.layouts import Layout
from leakmatrix.snapshot.memory import WORD, Space, Window, Words
from leakmatrix.snapshot.objects import LENGTH, SET_LENGTH, Objects
from leakmatrix.snapshot.python_types import Trait, Types

LEAST_ENTRIES = 16  # a smaller buffer is in one of pymalloc's pools
MOST_BYTES, MOST_BUFFERS = 32 << 20, 20_000  # for one pass


class MovingBuffers:
    """Of one process. It reads those that have changed since the pass before."""

    def __init__(self) -> None:
        self._before = np.zeros(0, np.int64)  # for each collection, a hash of its address, length and buffer
        self._seen: list[Words] = []
        self._read: list[tuple[int, int, int]] = []  # a collection, its buffer, and the buffer's size
        self._bytes = self._buffers = 0
        self._layout: Layout | None = None

    def start_pass(self, layout: Layout | None, *, read_all: bool) -> None:
        self._layout = layout
        self._before = np.sort(np.concatenate([self._before[:0], *([] if read_all else self._seen)]))
        self._seen, self._read, self._bytes, self._buffers = [], [], MOST_BYTES, MOST_BUFFERS

    def claim_entries(self, graph: Graph) -> None:
        """An entry with one reference is its collection's. A buffer that points to it too may be an old one, reused."""
        is_claimed = np.zeros(len(graph), np.bool_)
        for _, edges in graph.edges_from(graph.nodes_at([address for address, _, _ in self._read])):
            is_claimed[edges[edges > 0]] = True
        is_claimed &= graph.references == 1
        for part in slices(len(graph.edges) if self._read else 0):
            places = part.start + np.flatnonzero(is_claimed[np.maximum(graph.edges[part], 0)])
            places = places[graph.type_numbers[graph.sources_of(places)] == 0]
            graph.edges[places] = ~graph.edges[places]

    def missed(self, graph: Graph, parents: Nodes) -> tuple[Nodes, Words]:
        """The collections whose buffer is no block of theirs in the graph, and the sizes of those buffers."""
        addresses, starts, sizes = np.array(self._read, np.int64).reshape(-1, 3).T
        nodes = graph.nodes_at(addresses)
        is_missed = parents[graph.nodes_at(starts)] != nodes
        return nodes[is_missed], sizes[is_missed]

    def __call__(
        self, space: Space, types: Types, window: Window, at: Words, numbers: Words, _: Words
    ) -> tuple[Words, Words]:
        """For the objects at these words: the word of each entry's collection, and the entry."""
        traits = types.traits[numbers]
        found = np.flatnonzero(traits & Trait.HAS_BUFFER)
        lengths = window.words[at[found] + np.where(traits[found] & Trait.IS_SET, SET_LENGTH, LENGTH) // WORD]
        found, lengths = found[lengths >= LEAST_ENTRIES], lengths[lengths >= LEAST_ENTRIES]
        fields = window.words[at[found] + 3] + window.words[at[found] + 4]  # where its buffer is, among other things
        self._seen.append((window.address + at[found] * WORD) ^ (lengths << 47) ^ (fields << 17))
        found = found[~among(self._seen[-1], self._before)][: self._buffers]
        self._buffers -= len(found)
        entries = [np.zeros(0, np.int64)] * len(found)
        if self._layout:
            objects = Objects(space, types, self._layout)
            for place, each in enumerate(found.tolist()):
                address = window.address + int(at[each]) * WORD
                start, size = objects.buffer(address, types[numbers[each]].kind)
                if 0 < size <= self._bytes:
                    self._bytes -= size
                    self._read.append((address, start, size))
                    entries[place] = np.frombuffer(space.read(start, size), np.int64)
        return np.repeat(at[found], [len(each) for each in entries]), np.concatenate([at[:0], *entries])
