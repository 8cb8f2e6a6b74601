"""Sorts the blocks that no pointer leads to."""

from collections import Counter

import numpy as np

from leakmatrix.snapshot.cuts import ROOT
from leakmatrix.snapshot.graph import MOST_REFERENCES, Graph, Mask, Nodes, slices
from leakmatrix.snapshot.memory import WORD
from leakmatrix.snapshot.tree import left_unreached

SPELLING_CHECKS = 3


def references_among(graph: Graph, nodes: Nodes, *, with_own: bool) -> Nodes:
    """For each of these sorted nodes, how many of them point to it as an owner would."""
    counts = np.zeros(len(nodes) + 1, np.int32)
    for sources, targets in graph.edges_from(nodes):
        places = np.searchsorted(nodes, targets)
        is_among = (nodes[np.minimum(places, len(nodes) - 1)] == targets) & (with_own | (targets != sources))
        np.add.at(counts, places[is_among], 1)
    return counts[:-1]


def abandoned(graph: Graph, unreached: Mask) -> Mask:
    """Those that Python's collector cannot free, whenever it runs.

    They are objects that count a reference which nobody has, and blocks that belong to no object. What they do not
    lead to is in cycles, or held by one.
    """
    nodes, is_object = np.flatnonzero(unreached), graph.type_numbers > 0
    found = left_unreached(graph, unreached & ~is_object, unreached & is_object)
    found[
        nodes[graph.references[nodes] > np.minimum(references_among(graph, nodes, with_own=True), MOST_REFERENCES)]
    ] = True
    return found


def total_bytes(graph: Graph, nodes: Nodes) -> int:
    return sum(int(graph.sizes(nodes[part]).sum()) for part in slices(len(nodes)))


def count_types(graph: Graph, nodes: Nodes) -> Counter[str]:
    counts = Counter[str]()
    for number, count in enumerate(np.bincount(graph.type_numbers[nodes]).tolist()):
        if number and count:
            counts[graph.types[number].name] += count
    return counts


def count_sizes(graph: Graph, nodes: Nodes) -> Counter[int]:
    counts = Counter[int]()
    for part in slices(len(nodes)):
        sizes, each = np.unique(graph.sizes(nodes[part]), return_counts=True)
        counts.update(dict(zip(sizes.tolist(), each.tolist(), strict=True)))
    return counts


def are_spelt_out(graph: Graph, nodes: Nodes, unreached: Mask) -> bool:
    """Whether a few of these blocks' addresses are kept where no word shows them: in a packed record, or as text."""
    raw = nodes[graph.type_numbers[nodes] == 0]
    blocks = graph.starts[raw[len(raw) // (2 * SPELLING_CHECKS) :: max(1, len(raw) // SPELLING_CHECKS)]].tolist()
    is_in_use = ~unreached & (graph.are_blocks() | graph.are(ROOT))
    return bool(blocks) and all(_is_spelt_out(graph, block, is_in_use) for block in blocks)


def _is_spelt_out(graph: Graph, block: int, is_in_use: Mask) -> bool:
    packed = block.to_bytes(WORD, "little")
    for start, end in graph.searched:
        data = graph.space.read(start, end - start)
        for spelling in (packed, b"%d" % block, b"%x" % block):
            place = -1
            while (place := data.find(spelling, place + 1)) >= 0:
                is_pointer = spelling is packed and place % WORD == 0  # the graph has those
                if not is_pointer and is_in_use[graph.nodes_at([start + place])[0]]:
                    return True
    return False
