"""What each large object holds in one snapshot, and which of them account for the growth over several."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from leakmatrix.snapshot.cuts import ROOT
from leakmatrix.snapshot.graph import Graph, Nodes
from leakmatrix.snapshot.memory import Words
from leakmatrix.snapshot.objects import Objects
from leakmatrix.snapshot.paths import Paths
from leakmatrix.snapshot.python_types import COLLECTIONS, LRU_CACHE
from leakmatrix.snapshot.tree import GRAIN, Tree

LEAST_BYTES, MOST_OBJECTS = 1024, 20_000
# A collection is the holder, unless this few of its items have this share of its growth.
FEW_ITEMS, MOST_OF_IT = 4, 0.8
CHAIN, DEEPEST = 3, 40  # this many objects of a type, one below the other, are a linked list
NO_ROW = -1


class Holdings(NamedTuple):
    """Sorted by address. A library's variables count as one object, without a type."""

    addresses: Words
    types: Words
    bytes: Words
    lengths: Words  # of collections
    places: Words  # a hash of its type and its parent, by which one that replaces it is known


class Growth(NamedTuple):
    node: int  # of the holder; for a library, of one of its pages
    snapshots: list[int]  # the places of those that have it, and were not torn
    bytes: list[int]
    lengths: list[int]


def take(graph: Graph, tree: Tree, weights: Nodes, objects: Objects | None) -> tuple[Holdings, Nodes, Nodes]:
    """With the node of each row, and the row of its parent."""
    nodes = np.flatnonzero((weights >= LEAST_BYTES // GRAIN) & (graph.type_numbers > 0) & (objects is not None))
    nodes = nodes[np.argsort(weights[nodes])[-MOST_OBJECTS:]]
    rows = {node: [graph.address(node), int(weights[node]) * GRAIN] for node in nodes.tolist()}
    library_pages: dict[int, int] = {}  # each page's node, to that of the first of its library
    firsts: dict[str, int] = {}
    for node in np.flatnonzero(graph.are(ROOT) & (weights > 0)).tolist():
        if library := graph.space.library_at(int(graph.starts[node])):
            first = library_pages[node] = firsts.setdefault(library.name, node)
            rows.setdefault(first, [library.start, 0])[1] += int(weights[node]) * GRAIN
    ordered = sorted(rows, key=rows.__getitem__)
    types = [graph.types[graph.type_numbers[node]] for node in ordered]
    lengths = [
        objects.length(rows[node][0], each.kind) if objects and each.kind in COLLECTIONS else 0
        for node, each in zip(ordered, types, strict=True)
    ]
    places = {node: place for place, node in enumerate(ordered)}
    parents = [library_pages.get(parent, parent) for parent in tree.parents[ordered].tolist()]
    above = [NO_ROW if one == node else places.get(one, NO_ROW) for node, one in zip(ordered, parents, strict=True)]
    addresses, sizes = np.array([rows[node] for node in ordered], np.int64).reshape(-1, 2).T
    kinds, above_rows = np.array([each.address for each in types], np.int64), np.array(above, np.int64)
    hashes = np.where(above_rows == NO_ROW, addresses, addresses[above_rows] ^ kinds << 16)
    return Holdings(addresses, kinds, sizes, np.array(lengths, np.int64), hashes), np.array(ordered), above_rows


def _same_objects(now: Holdings, then: Holdings) -> tuple[Nodes, Nodes]:
    """The rows of each. An attribute that is replaced by a larger one each time counts as the same."""
    _, rows, old = np.intersect1d(now.addresses, then.addresses, return_indices=True)
    is_same = now.types[rows] == then.types[old]
    rows, old = rows[is_same], old[is_same]
    (new, new_rows), (gone, gone_rows) = _alone_in_their_places(now, rows), _alone_in_their_places(then, old)
    _, here, there = np.intersect1d(new, gone, return_indices=True)
    return np.append(rows, new_rows[here]), np.append(old, gone_rows[there])


def _alone_in_their_places(holdings: Holdings, but: Nodes) -> tuple[Words, Nodes]:
    rows = np.delete(np.arange(len(holdings.places)), but)
    places, firsts, counts = np.unique(holdings.places[rows], return_index=True, return_counts=True)
    return places[counts == 1], rows[firsts[counts == 1]]


class Comparison:
    """Follows growth down from each root, to the deepest object that has it all."""

    def __init__(self, series: Sequence[Holdings], graph: Graph, paths: Paths | None, nodes: Nodes, parents: Nodes):
        self._graph, self._paths, self._nodes, now = graph, paths, nodes.tolist(), series[-1]
        self._bytes, self._lengths = np.zeros((2, len(nodes), len(series)), np.int64)
        for place, then in enumerate(series):
            rows, old = _same_objects(now, then)
            self._bytes[rows, place], self._lengths[rows, place] = then.bytes[old], then.lengths[old]
        self._lasts = ((self._bytes > 0).sum(1) >= max(2, len(series) - 1)).tolist()
        # Up to the larger of the last two, of which one may be torn.
        gains = self._bytes[:, -2:].max(1) - np.where(self._bytes[:, 0], self._bytes[:, 0], self._bytes[:, 1])
        self._gain: Callable[[int], int] = gains.tolist().__getitem__
        self._children: dict[int, list[int]] = {}
        for row, parent in enumerate(parents.tolist()):
            self._children.setdefault(parent, []).append(row)

    def growths(self) -> Iterator[Growth]:
        for row in self._lasting(NO_ROW):
            yield from self._below(row, 0)

    def _below(self, row: int, depth: int) -> Iterator[Growth]:
        kind, lasting = self._graph.types[self._graph.type_numbers[self._nodes[row]]], self._lasting(row)
        growing = [child for child in lasting if self._gain(child) >= LEAST_BYTES]
        if self._is_chain(row) or depth == DEEPEST or kind.kind == LRU_CACHE:
            yield from self._growth(row, row, [])
        elif kind.kind in COLLECTIONS and not (self._paths and self._paths.is_namespace(self._nodes[row])):
            largest = sorted(growing, key=self._gain)[-FEW_ITEMS:]
            strangers = [child for child in largest if self._paths and self._paths.is_stale(self._nodes[child])]
            items = [child for child in growing if child not in strangers]
            gain = self._gain(row) - sum(map(self._gain, strangers))
            is_holder = len(items) > FEW_ITEMS or sum(map(self._gain, items)) < MOST_OF_IT * gain
            if is_holder:
                yield from self._growth(row, row, strangers)
            for child in strangers if is_holder or gain < LEAST_BYTES else growing:
                yield from self._below(child, depth + 1)
        else:
            for child in lasting:
                yield from self._below(child, depth + 1)
            # An attribute that was too small to be listed has no past of its own.
            if self._gain(row) - sum(map(self._gain, lasting)) < LEAST_BYTES:
                return
            newest = max(set(self._children.get(row, [])) - set(lasting), key=self._size, default=row)
            rest = self._size(row) - sum(map(self._size, lasting))
            yield from self._growth(row, newest if 2 * self._size(newest) >= rest else row, lasting)

    def _growth(self, row: int, named: int, others: list[int]) -> Iterator[Growth]:
        sizes, lengths = self._bytes[row], self._lengths[row]
        # A collection that was resized while it was being read seems to have lost most of its contents.
        is_torn = np.append(False, (2 * sizes[1:] < sizes[:-1]) & (lengths[1:] >= np.maximum(1, lengths[:-1])))
        kept = np.flatnonzero((self._bytes[[row, *others]] > 0).all(0) & ~is_torn)
        rest = (sizes - self._bytes[others].sum(0))[kept]
        if len(kept) > 1 and rest[-1] - rest[0] >= LEAST_BYTES:
            yield Growth(
                self._nodes[named], kept.tolist(), rest.tolist(), lengths[kept].tolist() if named == row else []
            )

    def _is_chain(self, row: int) -> bool:
        numbers = self._graph.type_numbers
        number, repeats = numbers[self._nodes[row]], 1
        if not number or self._graph.types[number].kind not in ("", "tuple") or self._gain(row) < LEAST_BYTES:
            return False
        for _ in range(2 * (CHAIN - 1)):  # an instance's dictionary may come between
            if row not in self._children:
                break
            row = max(self._children[row], key=self._size)
            repeats += numbers[self._nodes[row]] == number
        return bool(repeats >= CHAIN)

    def _lasting(self, row: int) -> list[int]:
        return [child for child in self._children.get(row, []) if self._lasts[child]]

    def _size(self, row: int) -> int:
        return int(self._bytes[row, -1])
