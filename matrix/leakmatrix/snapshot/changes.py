"""Takes snapshots of a running process, and says what grew between them. The process is never paused.

So a snapshot is not of one moment, and a block that came to be while it was taken may seem lost. A block counts as lost
only if it seemed so in the snapshot before too, and nothing newer points to it.
"""

import math
from collections import Counter
from dataclasses import dataclass, field
from pathlib import PurePosixPath
from typing import Literal, NamedTuple

import numpy as np

from leakmatrix.snapshot import holdings, unreached
from leakmatrix.snapshot.buffers import MovingBuffers
from leakmatrix.snapshot.cuts import ROOT, SPARE
from leakmatrix.snapshot.graph import Graph, Mask, among, read_graph
from leakmatrix.snapshot.layouts import LAYOUTS, layout_of, python_version
from leakmatrix.snapshot.memory import Memory, Space, Unreadable
from leakmatrix.snapshot.objects import Objects
from leakmatrix.snapshot.paths import Module, Paths
from leakmatrix.snapshot.python_types import COLLECTIONS, LRU_CACHE
from leakmatrix.snapshot.tree import Tree, left_unreached

Kind = Literal["lost", "garbage", "held", "native", "free"]
LEAST_SNAPSHOTS, MOST_HOLDERS, MOST_TYPES = 4, 24, 3
SAME_COUNT = 0.1  # a limit is a collection's if its owner counts as many entries, to within this share


@dataclass(frozen=True)
class Change:
    kind: Kind
    seconds: list[float]
    bytes: list[int]
    counts: list[int] = field(default_factory=list)  # of a collection's entries, or of lost blocks
    types: list[str] = field(default_factory=list)  # the Python types that it gains, most first
    block_size: int = 0  # the commonest of the lost blocks that are no objects
    holder: str = ""  # a path, or the file of a library
    holder_type: str = ""
    keeper: Module | None = None
    limit: int = 0  # on its entries


class _Tally(NamedTuple):
    seconds: float
    bytes: int
    blocks: int
    types: Counter[str]
    sizes: Counter[int]


class Observer:
    """Of one process. It compares the snapshots of the later half of the time, which leaves start-up behind."""

    def __init__(self) -> None:
        self.python = ""  # its version
        self.modules: set[Module] = set()
        self.problems: list[str] = []  # what the last snapshot could not read
        self._since, self._buffers = math.inf, MovingBuffers()
        self._seconds: list[float] = []
        self._holdings: list[holdings.Holdings] = []
        self._tallies: dict[Kind, list[_Tally]] = {"lost": [], "garbage": [], "free": []}
        self._suspects = np.zeros(0, np.int64)  # the addresses that seemed lost in the last snapshot
        self._cleared_size = -1  # the size of the lost blocks whose addresses were searched for and not found

    def look(self, memory: Memory, seconds: float) -> list[Change]:
        """Raises `Unreadable` if the process has ended."""
        self.python = python_version(Space(memory).files)
        self._buffers.start_pass(LAYOUTS.get(self.python), read_all=bool(self.problems))
        graph = read_graph(memory, entries=self._buffers)
        self.problems = [graph.problem] if graph.problem else []
        self._buffers.claim_entries(graph)
        tree = Tree(graph)
        objects, paths = self._follow_python(graph, tree)
        tree.add_roots(np.flatnonzero(graph.are(ROOT)))
        tree.add_roots(graph.types_in_use())
        tree.spread()
        tree.spread_everywhere()
        table, nodes, parents = holdings.take(
            graph, tree, tree.weights(*self._buffers.missed(graph, tree.parents)), objects
        )
        self._since = min(self._since, seconds)
        kept = max(LEAST_SNAPSHOTS, 2 + sum(2 * each > self._since + seconds for each in self._seconds))
        self._holdings, before = [*self._holdings, table][-kept:], self._seconds[-1:]
        self._seconds = [*self._seconds, seconds][-kept:]
        changes = []
        if before and (paths or not self.python):
            growths = holdings.Comparison(self._holdings, graph, paths, nodes, parents).growths()
            largest = sorted(growths, key=lambda growth: growth.bytes[0] - growth.bytes[-1])[:MOST_HOLDERS]
            changes = [self._held(graph, objects, paths, growth) for growth in largest]
        is_unreached = tree.unreached
        del tree, paths
        self._tally(graph, is_unreached, seconds, before)
        for kind, tallies in self._tallies.items():
            del tallies[:-kept]
            if tallies and tallies[-1].bytes > tallies[0].bytes:
                changes.append(_change(kind, tallies))
        return changes

    def _follow_python(self, graph: Graph, tree: Tree) -> tuple[Objects | None, Paths | None]:
        if not self.python and len(graph.types.known) == 1:
            return None, None
        try:
            objects = Objects(graph.space, graph.types, layout_of(self.python))
        except Unreadable as error:
            self.problems.append(str(error))
            return None, None
        paths = Paths(graph, objects, tree)
        self.modules = paths.modules
        return objects, paths

    def _held(self, graph: Graph, objects: Objects | None, paths: Paths | None, growth: holdings.Growth) -> Change:
        node, seconds = growth.node, [self._seconds[place] for place in growth.snapshots]
        if not (objects and paths and graph.type_numbers[node]):
            library = graph.space.library_at(int(graph.starts[node]))
            assert library
            name = PurePosixPath(library.name).name
            return Change("native", seconds, growth.bytes, holder=name, keeper=Module(name, library.name))
        if paths.is_namespace(node):
            node = paths.parent(node)
        kind, path, limit = graph.types[graph.type_numbers[node]], paths.to(node), 0
        counts = growth.lengths if kind.kind in COLLECTIONS and any(growth.lengths) else []
        fill = counts and (objects.fill(graph.address(node)) or objects.fill(graph.address(paths.owner(node))))
        if fill and abs(fill[0] - objects.length(graph.address(node), kind.kind)) <= SAME_COUNT * fill[0]:
            limit = fill[1]
        gained = unreached.count_types(graph, paths.items(node))
        types = _commonest(gained, at_least=gained.total() // 10) if kind.kind != LRU_CACHE else []
        return Change("held", seconds, growth.bytes, counts, types, 0, path.text, kind.name, path.keeper, limit)

    def _tally(self, graph: Graph, is_unreached: Mask, seconds: float, before: list[float]) -> None:
        is_abandoned = unreached.abandoned(graph, is_unreached)
        is_garbage = left_unreached(graph, is_unreached & ~is_abandoned, is_abandoned)
        seems_lost = is_unreached & ~is_garbage
        is_suspect = seems_lost & among(graph.starts, self._suspects)
        is_lost = left_unreached(graph, is_suspect, (is_unreached & ~is_suspect) | graph.are(SPARE))
        self._suspects = graph.starts[seems_lost]
        self._tallies["free"].append(_Tally(seconds, graph.free_bytes, 0, Counter(), Counter()))
        self._tallies["garbage"].append(_count(graph, seconds, is_garbage, is_garbage))
        if not before or graph.problem:
            return
        tallies = self._tallies["lost"]
        tallies.append(_count(graph, before[0], is_lost, is_lost & is_abandoned))
        # Searching takes another pass, so it is done once for each size that is being lost.
        size = _change("lost", tallies).block_size
        if size and size != self._cleared_size:
            nodes = np.flatnonzero(is_lost & is_abandoned)
            if unreached.are_spelt_out(graph, nodes[graph.sizes(nodes) == size], is_unreached):
                del tallies[:-1]
            else:
                self._cleared_size = size


def _count(graph: Graph, seconds: float, is_counted: Mask, is_outermost: Mask) -> _Tally:
    nodes, outermost = np.flatnonzero(is_counted), np.flatnonzero(is_outermost)
    sizes = unreached.count_sizes(graph, outermost[graph.type_numbers[outermost] == 0])
    types = unreached.count_types(graph, outermost)
    return _Tally(seconds, unreached.total_bytes(graph, nodes), len(outermost), types, sizes)


def _change(kind: Kind, tallies: list[_Tally]) -> Change:
    first, last = tallies[0], tallies[-1]
    sizes = last.sizes - first.sizes
    return Change(
        kind,
        [each.seconds for each in tallies],
        [each.bytes for each in tallies],
        [each.blocks for each in tallies] if kind != "free" else [],
        _commonest(last.types - first.types, at_least=(last.blocks - first.blocks) // 10),
        max(sizes, key=lambda size: size * sizes[size], default=0),
    )


def _commonest(counts: Counter[str], at_least: int = 0) -> list[str]:
    return [name for name, count in counts.most_common(MOST_TYPES) if count >= at_least]
