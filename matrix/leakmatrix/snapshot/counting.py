"""Counts the Python objects of a paused process, each under the object that first leads to it.

It needs no table of layouts: the few fields that it reads are the same in every CPython with a GIL from 3.6 on.
"""

from collections.abc import Sequence

import numpy as np

from leakmatrix.snapshot.census import MANY_ENTRIES, NO_LENGTH, Census, census_of
from leakmatrix.snapshot.graph import Graph, Nodes, read_graph, slices
from leakmatrix.snapshot.memory import LARGEST_READ, WORD, Memory, Space, Unreadable, Window, Words
from leakmatrix.snapshot.objects import DEQUE_BLOCK
from leakmatrix.snapshot.python_types import ARRAY, DEQUE, NDARRAY, OWN_NOTHING, Trait, Types
from leakmatrix.snapshot.tree import Tree

# Of an object, in words.
LENGTH, SET_LENGTH, ITEMS, CAPACITY, FIRST_IN_BLOCK = 2, 3, 3, 4, 5
DATA, BASE_ARRAY = {NDARRAY: 2, ARRAY: 3}, 6
MOST_SLACK = 4  # glibc rounds up by one word, adds a rest of two that it cannot split off, and then has a header
# A container counts by its entries, and not by its capacity, which doubles now and then.
ENTRY_BYTES = {"bytearray": 1, "list": WORD, DEQUE: WORD, "dict": 5 * WORD, "set": 5 * WORD, "frozenset": 5 * WORD}


def count_objects(
    memory: Memory, roots: Sequence[Sequence[int]], hidden: Sequence[int], most: int | None = None
) -> Census | None:
    """Each group of `roots` is followed to its end before the next, and nothing through the `hidden` objects.

    None if the process has more than `most` blocks.
    """
    containers = _Containers()
    graph = read_graph(memory, lambda window: window.touched, containers)
    if graph.problem:
        raise Unreadable(graph.problem)
    if most and len(graph) > most:
        return None
    _keep_to_references(graph)
    tree = Tree(graph)
    tree.parents[_objects_at(graph, hidden)] = 0
    for group in [*roots, [each.address for each in graph.types.known]]:
        tree.add_roots(_objects_at(graph, group))
        tree.spread()
    parents, (sizes, lengths) = tree.parents, containers.sizes(graph)
    is_counted, is_leaf = (parents > 0) & (graph.type_numbers > 0), graph.types.are(*OWN_NOTHING)
    is_shared = graph.references > 1
    # The smallest objects are the most numerous, so those that only a large container has count as part of it.
    for part in slices(len(graph)):
        is_entry = is_counted[part] & is_leaf[graph.type_numbers[part]] & (lengths[parents[part]] > MANY_ENTRIES)
        is_entry &= ~is_shared[part]
        np.add.at(sizes, parents[part][is_entry], sizes[part][is_entry])
        is_counted[part] &= ~is_entry
    nodes = np.flatnonzero(is_counted)
    assert is_counted[parents[nodes]].all()  # or a neighbour would stand for the parent, which can make a cycle
    types = np.array([each.address for each in graph.types.known])[graph.type_numbers[nodes]]
    columns = graph.addresses(nodes), types, np.searchsorted(nodes, parents[nodes]), sizes[nodes], lengths[nodes]
    del graph, tree, parents, sizes, lengths
    return census_of(*columns, is_shared[nodes])


def _objects_at(graph: Graph, addresses: Sequence[int]) -> Nodes:
    nodes = graph.nodes_at(list(addresses))
    return nodes.compress((graph.type_numbers[nodes] > 0) & (graph.addresses(nodes) == addresses))


def _keep_to_references(graph: Graph) -> None:
    """Only a type that the collector knows has objects in a buffer. Other native memory is full of stale pointers."""
    may_have_buffer = graph.types.traits & Trait.HAS_LINKS != 0
    for part in slices(len(graph.edges)):
        places = part.start + np.flatnonzero(graph.type_numbers[np.maximum(graph.edges[part], 0)] == 0)
        graph.edges[places[~may_have_buffer[graph.type_numbers[graph.sources_of(places)]]]] = 0


class _Containers:
    """Notes lengths and data as the pass goes by. A list or a deque keeps pointers to what has left it, so their
    buffers are hidden, and their true entries are given instead."""

    def __init__(self) -> None:
        self._lengths: list[Words] = [np.zeros((3, 0), np.int64)]  # addresses, entries, and the bytes of each entry
        self._data: list[Words] = [np.zeros((2, 0), np.int64)]  # the addresses of arrays, and of their data

    def __call__(
        self, space: Space, types: Types, window: Window, at: Words, numbers: Words, ends: Words
    ) -> tuple[Words, Words]:
        words, kinds = window.words, {types[number].kind for number in np.unique(numbers).tolist()}
        _wipe_slack(words, _object_ends(words, types, at, numbers), ends)
        places, entries = [at[:0]], [at[:0]]
        for kind in kinds & {*ENTRY_BYTES, *DATA}:
            is_kind = types.are(kind)[numbers]
            some = at[is_kind]
            if kind in DATA:
                some = some[words.take(some + BASE_ARRAY, mode="clip") == 0] if kind == NDARRAY else some
                self._data.append(np.array([window.address + some * WORD, words[some + DATA[kind]]]))
                continue
            lengths = words[some + (SET_LENGTH if kind in ("set", "frozenset") else LENGTH)]
            self._lengths.append(np.array([window.address + some * WORD, lengths, 0 * some + ENTRY_BYTES[kind]]))
            found = []
            if kind == "list":
                _wipe_slack(words, (words[some + ITEMS] - window.address) // WORD + lengths, ends)
                some = some[words.take(some + CAPACITY, mode="clip") > lengths]
                found = [_read(space, window, *words[each + LENGTH :][:2].tolist()) for each in some.tolist()]
                words[some + ITEMS] = 0
            elif kind == DEQUE:
                found = [_deque_entries(space, window.address + each * WORD) for each in some.tolist()]
                size = types.at(types.bases(types[numbers[is_kind][0]].address)[-2]).basic_size
                words.put(some[:, None] + np.arange(ITEMS, size // WORD), 0, mode="clip")
            if found:
                places.append(np.repeat(some, [len(each) for each in found]))
                entries += found
        order = np.argsort(np.concatenate(places), kind="stable")
        return np.concatenate(places)[order], np.concatenate(entries)[order]

    def sizes(self, graph: Graph) -> tuple[Words, Nodes]:
        """Of every node, and the lengths."""
        sizes, lengths = np.ediff1d(graph.starts, to_end=0), np.full(len(graph), NO_LENGTH, np.int32)
        addresses, counts, each = np.concatenate(self._lengths, axis=1)
        nodes = graph.nodes_at(addresses)
        sizes[nodes] += counts * each
        lengths[nodes] = counts
        arrays, data = map(graph.nodes_at, np.concatenate(self._data, axis=1))
        is_own = graph.are_blocks()[data] & (graph.type_numbers[data] == 0)
        sizes[arrays[is_own]] += graph.sizes(data[is_own])
        return sizes, lengths


def _object_ends(words: Words, types: Types, at: Words, numbers: Words) -> Words:
    """Of those whose size is known."""
    is_sized = types.traits[numbers] & Trait.IS_SIZED != 0
    at, numbers = at[is_sized], numbers[is_sized]
    basic, item = np.array([(each.basic_size, each.item_size) for each in types.known]).T
    ends: Words = at + (basic[numbers] + item[numbers] * words[at + LENGTH] + WORD - 1) // WORD
    return ends


def _wipe_slack(words: Words, firsts: Words, ends: Words) -> None:
    """A block may be a little larger than was asked for, and its end then still has its last owner's pointers."""
    firsts = firsts[(firsts > 0) & (firsts < min(ends.max(initial=0), len(words) - MOST_SLACK))]
    counts = ends[np.searchsorted(ends, firsts)] - firsts
    for word in range(MOST_SLACK):
        words[firsts[(word < counts) & (counts <= MOST_SLACK)] + word] = 0


def _read(space: Space, window: Window, count: int, address: int) -> Words:
    if window.address <= address <= window.end - count * WORD:
        return window.words[(address - window.address) // WORD :][:count]
    return np.frombuffer(space.read(address, min(count * WORD, LARGEST_READ)), np.int64)


def _deque_entries(space: Space, address: int) -> Words:
    left, block, _, first = space.words(address + LENGTH * WORD, FIRST_IN_BLOCK - LENGTH + 1)
    found: list[int] = []
    while len(found) < left and block and 0 <= first < DEQUE_BLOCK:
        _, *entries, block = space.words(block, DEQUE_BLOCK + 2)
        found, first = found + entries[first:], 0
    return np.array(found[:left], np.int64)
