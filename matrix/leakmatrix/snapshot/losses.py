"""Finds the blocks that a process has lost since it was first scanned. It must be paused, and hold no garbage.

Only a page that has changed can point to a new block. So a scan hashes every page, and searches the few that differ
from the first scan. Blocks that were there at first count as reachable, so memory lost at start-up is ignored.
"""

from collections import Counter
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from leakmatrix.snapshot import unreached
from leakmatrix.snapshot.cuts import BUNDLED, ROOT
from leakmatrix.snapshot.graph import Graph, Mask, Nodes, among, read_graph, slices
from leakmatrix.snapshot.memory import PAGE, WINDOW, WORD, Memory, Unreadable, Window, Words
from leakmatrix.snapshot.tree import left_unreached

MOST_TYPES, LOST_SHARE = 5, 0.1
# Odd, so that a change to any one word changes the hash.
HASH_FACTORS = np.cumprod(np.full(PAGE // WORD, 0x5851F42D4C957F2D, np.int64))


class Amount(NamedTuple):
    lost: int = 0
    alike: int = 0  # those bytes, and the growth in blocks of the same sizes, which stale pointers make seem reachable


class Losses(NamedTuple):
    heap: Amount = Amount()
    bundled: Amount = Amount()  # in a jemalloc that a library brings
    blocks: int = 0
    types: Mapping[str, int] = {}  # of the objects among them that no other lost block points to


class LossScanner:
    def __init__(self) -> None:
        self._hashes: dict[int, Words] = {}  # of each page at first, by the megabyte
        self._old_blocks: Words | None = None
        self._sizes_at_first: list[Counter[int]] = []

    def scan(self, memory: Memory) -> Losses:
        """Raises `Unreadable` if the heap is not known."""
        graph = read_graph(memory, self._changed_pages)
        if graph.problem:
            raise Unreadable(graph.problem)
        is_block = graph.are_blocks()
        allocators = (is_block & ~graph.are(BUNDLED), graph.are(BUNDLED))
        if self._old_blocks is None:
            self._old_blocks = graph.starts[is_block]
            self._sizes_at_first = [_sizes(graph, each) for each in allocators]
            return Losses()
        is_new = is_block & ~among(graph.starts, self._old_blocks)
        is_new[graph.types_in_use()] = False
        is_lost = left_unreached(graph, is_new, graph.are(ROOT) | (is_block & ~is_new))
        lost = np.flatnonzero(is_lost)
        outermost = _outermost(graph, lost)
        if not len(lost) or unreached.are_spelt_out(graph, outermost, is_lost):
            return Losses()
        heap, bundled = (
            _amount(graph, lost[is_its[lost]], _sizes(graph, is_its) - at_first)
            for is_its, at_first in zip(allocators, self._sizes_at_first, strict=True)
        )
        return Losses(heap, bundled, len(lost), dict(unreached.count_types(graph, outermost).most_common(MOST_TYPES)))

    def _changed_pages(self, window: Window) -> Mask:
        base, first = window.address - window.address % WINDOW, window.address % WINDOW // PAGE
        before = self._hashes.setdefault(base, np.zeros(WINDOW // PAGE, np.int64))[first : first + len(window.touched)]
        hashes = window.pages @ HASH_FACTORS
        if self._old_blocks is None:
            before[:] = hashes
        is_changed: Mask = hashes != before
        return is_changed


def _amount(graph: Graph, lost: Nodes, gained: Counter[int]) -> Amount:
    alike = sum(
        size * (max(count, gained[size]) if count >= LOST_SHARE * gained[size] else count)
        for size, count in unreached.count_sizes(graph, lost).items()
    )
    return Amount(unreached.total_bytes(graph, lost), alike)


def _sizes(graph: Graph, is_block: Mask) -> Counter[int]:
    parts = (part.start + np.flatnonzero(is_block[part]) for part in slices(len(graph)))
    return sum((unreached.count_sizes(graph, nodes) for nodes in parts), Counter[int]())


def _outermost(graph: Graph, lost: Nodes) -> Nodes:
    outer = lost[unreached.references_among(graph, lost, with_own=False) == 0]
    return outer if len(outer) else lost
