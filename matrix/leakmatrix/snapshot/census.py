"""Compares two counts of a process's objects. A new object is gained by the nearest above it that was in both."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from leakmatrix.snapshot.graph import Mask, Nodes
from leakmatrix.snapshot.memory import Words

NO_LENGTH, MANY_ENTRIES = -1, 256
HASH_BITS, HASH_FACTOR = 15, 0x9E3779B1
DEEPEST = 64  # a longer path is a chain, and is named by its start


class Gain(NamedTuple):
    address: int
    bytes: int  # less than zero where it holds less than it did
    total: int
    is_level: bool  # a large container with no more entries than it had
    successor: int  # where its own size is the same, the address of its largest new part


class Census(NamedTuple):
    """Numbers only. Row 0 is above every root, and the others are in the order of their addresses."""

    keys: Words  # an address with a hash of the type, since a new object often takes the address of a dead one
    parents: NDArray[np.int32]
    sizes: Words
    lengths: NDArray[np.int32]

    @property
    def addresses(self) -> Words:
        return self.keys >> HASH_BITS

    def rows_of(self, addresses: list[int]) -> Nodes:
        """Of those that it has."""
        rows = _rows_in(self.keys, np.array(addresses, np.int64) << HASH_BITS)
        return rows.compress(self.keys[rows] >> HASH_BITS == addresses)

    def totals(self) -> Words:
        """Each object's size with that of all below it. Each round adds twice as many levels."""
        totals, above = self.sizes.astype(np.float64), self.parents
        while above.any():
            totals += np.bincount(above, totals, len(above))
            above = above[above]
        return totals.astype(np.int64)

    def with_ancestors(self, rows: Nodes) -> list[int]:
        """As addresses."""
        found = [rows]
        while len(found) < DEEPEST and found[-1].any():
            found.append(np.unique(self.parents[found[-1]]))
        return self.addresses[np.setdiff1d(np.concatenate(found), [0])].tolist()  # type: ignore[no-any-return]


def census_of(
    addresses: Words, types: Words, parents: Nodes, sizes: Words, lengths: Nodes, is_shared: Mask | bool
) -> Census:
    """From objects in any order. `parents` are rows, and a root is its own."""
    # An entry that moves from one large container to another is new in the second.
    marks = types ^ np.where((lengths[parents] > MANY_ENTRIES) & np.logical_not(is_shared), addresses[parents], 0)
    keys = addresses << HASH_BITS | (marks >> 4) * HASH_FACTOR >> 16 & (1 << HASH_BITS) - 1
    order = np.argsort(keys, kind="stable")
    rows = np.empty(len(order), np.int32)
    rows[order] = np.arange(1, len(order) + 1)
    above = np.where(parents == np.arange(len(order)), 0, rows[parents]).astype(np.int32)
    columns = (keys, above, sizes, lengths.astype(np.int32))
    return Census(*(np.insert(each[order], 0, 0) for each in columns))


def gains(before: Census, now: Census, most: int) -> list[Gain]:
    """Those that changed most come first."""
    was = _rows_in(before.keys, now.keys)
    lasts: Mask = before.keys[was] == now.keys
    is_resized = lasts & (before.sizes[was] != now.sizes)
    # A new link of a chain may have the address and type of a dead object. So a holder has not come from elsewhere
    # unchanged, and does not hang deep in new objects.
    is_deep = _nearest(~lasts & ~lasts[now.parents], now.parents) != 0
    may_hold = lasts & ~is_deep & (is_resized | (before.parents[was] == was[now.parents]) & lasts[now.parents])
    gained = np.bincount(_nearest(may_hold, now.parents), now.sizes - before.sizes[was] * lasts, len(was))
    is_gone, held_before = np.ones(len(before.keys), np.bool_), np.zeros(len(before.keys), np.bool_)
    is_gone[was[lasts]], held_before[was[may_hold]] = False, True
    gained -= may_hold * np.bincount(_nearest(held_before, before.parents), before.sizes * is_gone, len(is_gone))[was]
    rows = 1 + np.flatnonzero(gained[1:])
    rows = rows[np.argsort(-abs(gained[rows]), kind="stable")[:most]]
    totals, addresses = now.totals(), now.addresses
    parts = np.flatnonzero(~may_hold & ((gained != 0) & ~is_resized)[now.parents])
    parts = parts[np.argsort(totals[parts], kind="stable")]
    successors = np.zeros(len(was), np.int64)
    successors[now.parents[parts]] = addresses[parts]
    is_level = (now.lengths[rows] > MANY_ENTRIES) & (now.lengths[rows] <= before.lengths[was[rows]])
    # An entry may have a stale pointer to something large and old, so a container's new entries give its size.
    added = now.lengths[rows] - before.lengths[was[rows]]
    by_entries = np.where(
        (added > 0) & (gained[rows] > 0), gained[rows] * now.lengths[rows] / np.maximum(1, added), np.inf
    )
    sizes = np.minimum(totals[rows], by_entries).astype(np.int64)
    columns = (addresses[rows], gained[rows].astype(np.int64), sizes, is_level, successors[rows])
    return [Gain(*each) for each in zip(*(column.tolist() for column in columns), strict=True)]


def _rows_in(ordered: Words, values: Words) -> Nodes:
    return np.minimum(np.searchsorted(ordered, values), len(ordered) - 1).astype(np.int32)


def _nearest(is_wanted: Mask, parents: Nodes) -> Nodes:
    """For each row, itself or the first above it that is wanted, or else row 0."""
    found = np.where(is_wanted, np.arange(len(parents), dtype=np.int32), parents)
    while ((further := found[found]) != found).any():
        found = further
    return found
