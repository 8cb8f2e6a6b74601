"""Finds which objects hold more than they did at the census before.

A new object counts towards the nearest object above it that was there both times. That is its holder.
"""

import array
import collections
import sys
import weakref

from . import buffers, caches, places
from .holder_paths import Paths
from .holders import Holder, is_queue
from .object_graph import CONTAINERS, NO_PARENT, SAMPLED_ITEMS, ObjectTree, namespace, own_size
from .ownership import keeper

MYPY = False
if MYPY:
    from typing import Any

    from .holders import Holders

MOST_HOLDERS, MOST_NAMED = 8, 5000
CACHE_DEPTH = 3  # from a cache through its attributes to its table


class Counted(object):
    """What is kept of a census: numbers only, so that it keeps no object alive."""

    def __init__(self, tree):
        # type: (ObjectTree) -> None
        self.parents = tree.parents
        # With its type, since a new object often takes the address of a dead one.
        self.keys = array.array("L", [id(item) ^ (id(type(item)) << 16 & sys.maxsize) for item in tree.objects])
        # An entry that moves from one large container to another is new in the second.
        for at, parent in enumerate(tree.parents):
            if parent in tree.leaf_bytes:
                self.keys[at] ^= id(tree.objects[parent]) << 8 & sys.maxsize
        self.sizes = array.array("l", map(held_size, tree.objects))
        for at, size in tree.leaf_bytes.items():
            self.sizes[at] += size
        self.lengths = {
            self.keys[at]: len(tree.objects[at]) for at in tree.leaf_bytes if type(tree.objects[at]) in CONTAINERS
        }
        self.sampled = list(tree.unvisited)
        self.unvisited = {self.keys[at]: count for at, count in tree.unvisited.items()}
        kinds = {kind for kind in set(map(type, tree.objects)) if caches.may_be_cache(kind)}
        fills = ((at, caches.fill_of(item)) for at, item in enumerate(tree.objects) if type(item) in kinds)
        self.fills = {self.keys[at]: (at,) + fill for at, fill in fills if fill}
        kinds = buffers.array_types()
        arrays = ((at, item) for at, item in enumerate(tree.objects) if type(item) in kinds and buffers.extent(item)[1])
        self.buffers = {self.keys[at]: (at, buffers.written_bytes(item)) for at, item in arrays}

    def lasting_since(self, before):
        # type: (Counted) -> set[int]
        """A new link of a chain may have the address of a dead object.

        So what hangs deep in new objects does not last, nor does what holds a new one and has come from elsewhere.
        """
        earlier = {key: at for at, key in enumerate(before.keys)}
        lasting, depths = set(earlier).intersection(self.keys), bytearray(len(self.keys) + 1)
        for at in range(len(self.keys) - 1, -1, -1):  # children first
            parent = self.parents[at]
            if self.keys[at] not in lasting and parent != NO_PARENT and self.keys[parent] in lasting:
                was = earlier[self.keys[parent]]
                if before.sizes[was] == self.sizes[parent] and before.parent_key(was) != self.parent_key(parent):
                    lasting.discard(self.keys[parent])
        for at, key in enumerate(self.keys):
            depth = depths[self.parents[at]]
            if depth > 1 or key not in lasting:
                lasting.discard(key)
                depths[at] = min(2, depth + 1)
        return lasting

    def parent_key(self, at):
        # type: (int) -> int
        return 0 if self.parents[at] == NO_PARENT else self.keys[self.parents[at]]

    def by_holder(self, lasting):
        # type: (set[int]) -> dict[int, int]
        holders, totals = [], collections.defaultdict(int)  # type: list[int], dict[int, int]
        for key, parent, size in zip(self.keys, self.parents, self.sizes):  # noqa: B905
            holder = key if key in lasting else 0 if parent == NO_PARENT else holders[parent]
            holders.append(holder)
            totals[holder] += size
        totals.pop(0, None)
        return totals

    def item_size(self, at, subtree_sizes):
        # type: (int, list[int]) -> int
        """The mean of those that were sampled."""
        return (subtree_sizes[at] - self.sizes[at]) // SAMPLED_ITEMS

    def total(self, at, subtree_sizes):
        # type: (int, list[int]) -> int
        below = (place for place in self.sampled if at in (place, self.parents[place]))
        unvisited = sum(self.unvisited[self.keys[each]] * self.item_size(each, subtree_sizes) for each in below)
        return subtree_sizes[at] + unvisited

    def subtree_sizes(self):
        # type: () -> list[int]
        sizes = self.sizes.tolist()
        for index in range(len(sizes) - 1, -1, -1):
            if self.parents[index] != NO_PARENT:
                sizes[self.parents[index]] += sizes[index]
        return sizes


def held_size(item):
    # type: (Any) -> int
    """A table counts by its entries, and not by its capacity, which doubles now and then."""
    kind = type(item)
    if kind in CONTAINERS:
        return int(kind.__basicsize__ + (8 if kind in (list, collections.deque) else 40) * len(item))
    return len(item) if kind is bytearray else own_size(item)


class Census(object):
    def __init__(self, holders):
        # type: (Holders) -> None
        self.before = None  # type: Counted | None
        self.holders = holders

    def take(self, roots, hidden):
        # type: (list[tuple[str, Any]], list[Any]) -> list[dict[str, Any]]
        """The first time, the largest caches that are at their limit. After that, what has grown since."""
        before = self.before
        tree = ObjectTree(roots, [hidden] + hidden + (list(vars(before).values()) if before else []))
        self.before = now = Counted(tree)
        paths = Paths(tree, {id(namespace(module)) for module in list(sys.modules.values())})
        if not before:
            return self.full_caches(now, paths)
        grown = self.growth(before, now, tree, paths) + filling_buffers(before, now, tree, paths)
        largest, found = sorted(grown, key=lambda holder: -holder["bytes"])[:MOST_HOLDERS], {}
        for holder in largest:
            members = sorted(holder.pop("members"))
            holder["kept_by"], through = keeper(tree, members[0])
            holder["through"] = "" if through is None else paths.to_object(through)
            found[holder["path"]] = [holder_at(at, tree, has_place=len(members) <= MOST_HOLDERS) for at in members]
        del tree, paths  # or they would keep alive what is weighed
        return self.holders.adopt(largest, found)

    def full_caches(self, now, paths):
        # type: (Counted, Paths) -> list[dict[str, Any]]
        sizes = now.subtree_sizes()
        full = [(at, fill, limit) for at, fill, limit in now.fills.values() if fill >= limit]
        largest = sorted(full, key=lambda cache: -now.total(cache[0], sizes))[:MOST_HOLDERS]
        return [
            {"path": paths.to_object(at), "bytes": now.total(at, sizes), "fill": fill, "limit": limit}
            for at, fill, limit in largest
        ]

    def growth(self, before, now, tree, paths):
        # type: (Counted, Counted, ObjectTree, Paths) -> list[dict[str, Any]]
        lasting = now.lasting_since(before)
        old, new = before.by_holder(lasting), now.by_holder(lasting)
        changed = sorted((key for key in new if new[key] != old[key]), key=lambda key: -abs(new[key] - old[key]))
        wanted = set(changed[:MOST_NAMED])
        indexes = {key: at for at, key in enumerate(now.keys) if key in wanted}
        sizes = now.subtree_sizes()
        replaced = largest_new_children(now, sizes, set(indexes.values()), lasting)
        old_sizes = {key: size for key, size in zip(before.keys, before.sizes) if key in wanted}  # noqa: B905
        holders = {}  # type: dict[str, dict[str, Any]]
        for key, at in indexes.items():
            if is_weak_table(at, tree):
                continue
            cache = filling_cache(at, before, now, tree)
            has_new_items = old_sizes[key] != now.sizes[at]
            named = cache[0] if cache else paths.what_grows(at, None if has_new_items else replaced.get(at))
            path = paths.to_object(named) if cache or named != at else paths.to_contents(at)
            holder = holders.setdefault(path, {"path": path, "bytes": 0, "total": 0, "members": set()})
            holder["members"].add(named)
            holder["is_level"] = holder.get("is_level", True) and now.lengths.get(key, 1) <= before.lengths.get(key, 0)
            holder["total"] += now.total(at, sizes)
            unvisited = now.unvisited.get(key, 0) - before.unvisited.get(key, 0)
            holder["bytes"] += new[key] - old[key] + unvisited * now.item_size(at, sizes)
            if cache:
                holder.update(fill=cache[1], limit=cache[2])
        return [holder for holder in holders.values() if holder["bytes"] > 0]


def holder_at(at, tree, has_place):
    # type: (int, ObjectTree, bool) -> Holder
    item, owners = tree.objects[at], []  # type: Any, list[Any]
    while tree.parents[at] != NO_PARENT and len(owners) < CACHE_DEPTH:
        at = tree.parents[at]
        owners.append(tree.objects[at])
    if owners and is_queue(owners[0]):  # its own list keeps its length until half of the entries are taken
        item = owners.pop(0)
    return Holder(item, places.place_of(item, owners[0] if owners else None) if has_place else None, owners)


def filling_buffers(before, now, tree, paths):
    # type: (Counted, Counted, ObjectTree, Paths) -> list[dict[str, Any]]
    found = []
    for key, (at, written) in now.buffers.items():
        gained, size = written - before.buffers.get(key, (at, written))[1], buffers.extent(tree.objects[at])[1]
        if gained > 0:
            holder = {"path": paths.to_object(at), "bytes": gained, "total": written, "members": {at}}
            found.append(dict(holder, fill=written, limit=size, is_buffer=True))
    return found


def largest_new_children(now, sizes, holders, lasting):
    # type: (Counted, list[int], set[int], set[int]) -> dict[int, int]
    largest = {}  # type: dict[int, int]
    for at, parent in enumerate(now.parents):
        if parent in holders and now.keys[at] not in lasting and sizes[at] >= sizes[largest.get(parent, at)]:
            largest[parent] = at
    return largest


def filling_cache(at, before, now, tree):
    # type: (int, Counted, Counted, ObjectTree) -> tuple[int, float, float] | None
    """The cache whose own storage this object is, if that cache has gained entries."""
    item = tree.objects[at]
    for _ in range(CACHE_DEPTH + 1):
        fill, earlier = now.fills.get(now.keys[at]), before.fills.get(now.keys[at])
        if fill and earlier and fill[1] > earlier[1] and caches.is_storage(item, tree.objects[at]):
            return fill
        at = now.parents[at]
        if at == NO_PARENT:
            break
    return None


def is_weak_table(at, tree):
    # type: (int, ObjectTree) -> bool
    """It grows because something else keeps its members alive."""
    for _ in range(CACHE_DEPTH):
        at = tree.parents[at]
        if at == NO_PARENT:
            break
        if type(tree.objects[at]) in (weakref.WeakSet, weakref.WeakValueDictionary):
            return True
    return False
