"""Walks a graph breadth first. Each block belongs to the object that first leads to it."""

import numpy as np
from numpy.typing import NDArray

from leakmatrix.snapshot.graph import Graph, Mask, Nodes, slices
from leakmatrix.snapshot.python_types import OWN_NOTHING

UNREACHED = -1
GRAIN = 8  # weights are in these bytes, so that 32 bits hold 32 GiB
FEW = 48  # a long chain is walked without numpy, whose calls cost more than this many steps


class Tree:
    def __init__(self, graph: Graph, within: Mask | None = None) -> None:
        """With `within`, every other node counts as reached already, and leads nowhere."""
        self._graph = graph
        self.parents = np.full(len(graph), UNREACHED, np.int32)  # an object or a root; a root is its own parent
        if within is not None:
            self.parents[~within] = 0
        self.parents[0] = 0
        self._order = np.empty(len(graph), np.int32)
        self._done = self._count = 0
        self._batches: list[slice] = []  # parts of the order in which no node is another's parent
        self._owns = ~graph.types.are(*OWN_NOTHING)
        self._is_flat = np.array([each.is_flat for each in graph.types.known])

    @property
    def unreached(self) -> Mask:
        return (self.parents == UNREACHED) & self._graph.are_blocks()  # type: ignore[no-any-return]

    def add_roots(self, nodes: Nodes) -> None:
        """Those that have been reached stay where they are."""
        nodes = nodes[self.parents[nodes] == UNREACHED]
        self._adopt(nodes, nodes)

    def _adopt(self, parents: Nodes, nodes: Nodes) -> None:
        is_new = self.parents[nodes] == UNREACHED
        parents, nodes = parents[is_new], nodes[is_new]
        # Of several ways to one node, the first is written last, and so is the one that is read back.
        ways = np.arange(len(nodes), dtype=np.int32)
        self.parents[nodes[::-1]] = ways[::-1]
        is_first = self.parents[nodes] == ways
        nodes = nodes[is_first]
        self.parents[nodes] = parents[is_first]
        if len(nodes):
            self._batches.append(slice(self._count, self._count + len(nodes)))
            self._order[self._batches[-1]] = nodes
            self._count += len(nodes)

    def spread(self, levels: int | None = None) -> None:
        """Follows the pointers that look like an owner's."""
        while self._done < self._count and levels != 0:
            self._next_level(is_strict=True)
            levels = levels and levels - 1

    def spread_everywhere(self) -> None:
        """Follows every pointer, also of the nodes that were reached before."""
        graph = self._graph
        for part in slices(len(graph.edges) if self._done else 0):
            targets = np.maximum(graph.edges[part], ~graph.edges[part])
            places = np.flatnonzero(self.parents[targets] == UNREACHED)
            sources = graph.sources_of(part.start + places)
            is_reached = self.parents[sources] != UNREACHED
            self._follow(sources[is_reached], targets[places[is_reached]])
        while self._done < self._count:
            self._next_level(is_strict=False)

    def weights(self, larger: Nodes, by_bytes: Nodes) -> NDArray[np.uint32]:
        """Each node's size with that of all below it, in `GRAIN`s. Some nodes are larger than their blocks."""
        graph, weights = self._graph, np.zeros(len(self.parents), np.uint32)
        for part in slices(len(weights) - 1):
            weights[part] = np.diff(graph.starts[part.start : part.stop + 1]) // GRAIN
        weights[~graph.are_blocks()] = 0
        weights[larger] += (by_bytes // GRAIN).astype(np.uint32)
        end, order, parents, each = self._count, self._order.data, self.parents.data, weights.data
        for batch in reversed(self._batches):
            for place in range(end - 1, batch.stop - 1, -1):
                each[parents[order[place]]] = (each[parents[order[place]]] + each[order[place]]) & 0xFFFFFFFF
            nodes, end = self._order[batch], batch.start
            nodes = nodes[self.parents[nodes] != nodes]
            np.add.at(weights, self.parents[nodes], weights[nodes])
        return weights

    def _next_level(self, *, is_strict: bool) -> None:
        graph, level = self._graph, self._order[self._done : self._count]
        self._done = self._count
        if len(level) < FEW and self._step_by_step(level.tolist(), is_strict):
            return
        for part in slices(len(level)):
            nodes = level[part][self._owns[graph.type_numbers[level[part]]]] if is_strict else level[part]
            for sources, edges in graph.edges_from(nodes):
                targets = np.maximum(edges, 0 if is_strict else ~edges)
                is_new = self.parents[targets] == UNREACHED
                sources, targets = sources[is_new], targets[is_new]
                if is_strict:
                    # The unused part of a buffer has stale pointers. One into a linked list would take all of that.
                    are_buffers = (graph.type_numbers[sources] | graph.type_numbers[targets]) == 0
                    targets[are_buffers & self._is_flat[graph.type_numbers[self.parents[sources]]]] = 0
                self._follow(sources, targets)

    def _follow(self, sources: Nodes, targets: Nodes) -> None:
        self._adopt(np.where(self._graph.type_numbers[sources] > 0, sources, self.parents[sources]), targets)

    def _step_by_step(self, level: list[int], is_strict: bool) -> bool:
        """False if a node has too many edges for that."""
        graph, parents, order = self._graph, self.parents.data, self._order.data
        firsts, edges, numbers = graph.first_edges.data, graph.edges.data, graph.type_numbers.data
        for node in level:
            if firsts[node + 1] - firsts[node] > 2 * FEW:
                return False
            if is_strict and not self._owns[numbers[node]]:
                continue
            owner = node if numbers[node] else parents[node]
            leads_to_buffers = not is_strict or numbers[node] or not self._is_flat[numbers[owner]]
            for edge in edges[firsts[node] : firsts[node + 1]]:
                target = edge if edge >= 0 else 0 if is_strict else ~edge
                if parents[target] == UNREACHED and (numbers[target] or leads_to_buffers):
                    parents[target], order[self._count] = owner, target
                    self._count += 1
        return True


def left_unreached(graph: Graph, candidates: Mask, sources: Mask) -> Mask:
    """The candidates that no chain of pointers leads to from a source."""
    tree = Tree(graph, candidates)
    for part in slices(len(graph) - 1):
        for _, edges in graph.edges_from(part.start + np.flatnonzero(sources[part])):
            targets = np.maximum(edges, ~edges)
            tree.add_roots(targets[candidates[targets]])
    tree.spread_everywhere()
    return tree.unreached
