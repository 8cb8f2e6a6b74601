"""Lists Python's objects for a host that cannot read them: with another allocator, or with no way to pause."""

import array
import base64
import collections
import zlib

from .object_graph import CONTAINERS, NO_PARENT, SAMPLED_ITEMS, ObjectTree, own_size

MYPY = False
if MYPY:
    from typing import Any

    from .object_graph import Roots

ROWS_IN_A_REPLY, NO_LENGTH = 16384, -1


class Listing(object):
    def __init__(self):
        # type: () -> None
        self.columns = []  # type: list[array.array[int]]
        self.item_sizes = {}  # type: dict[int, int]  # of sampled containers, as they were at the first census

    def make(self, roots):
        # type: (Roots) -> int
        """The arguments of `leakmatrix.snapshot.census.census_of`. Returns their length."""
        tree = ObjectTree(roots)
        objects, sizes = tree.objects, array.array("l", map(held_size, tree.objects))
        for at, size in tree.leaf_bytes.items():
            sizes[at] += size
        below = [0] * len(objects)
        for at in range(len(objects) - 1, -1, -1):  # children first
            if at in tree.unvisited:
                sizes[at] += tree.unvisited[at] * self.item_sizes.setdefault(
                    id(objects[at]), below[at] // SAMPLED_ITEMS
                )
            if tree.parents[at] != NO_PARENT:
                below[tree.parents[at]] += below[at] + sizes[at]
        self.columns = [
            array.array("l", map(id, objects)),
            array.array("l", (id(type(item)) for item in objects)),
            array.array("l", (at if parent == NO_PARENT else parent for at, parent in enumerate(tree.parents))),
            sizes,
            array.array("l", (len(item) if type(item) in CONTAINERS else NO_LENGTH for item in objects)),
        ]
        return len(objects)

    def rows(self, start):
        # type: (int) -> str
        """Column after column, compressed."""
        part = sum((column[start : start + ROWS_IN_A_REPLY] for column in self.columns), array.array("l"))
        return base64.b64encode(zlib.compress(part, 1)).decode("ascii")


def held_size(item):
    # type: (Any) -> int
    """A table counts by its entries, and not by its capacity, which doubles now and then."""
    kind = type(item)
    if kind in CONTAINERS:
        return int(kind.__basicsize__ + (8 if kind in (list, collections.deque) else 40) * len(item))
    return len(item) if kind is bytearray else own_size(item)
