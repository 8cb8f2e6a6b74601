"""The agent's part of a census: it says where paths start, and names the objects that the host saw grow."""

import sys
import weakref

from . import buffers, caches, places
from .holder_paths import Paths
from .holders import Holder, is_queue
from .object_graph import NO_PARENT, ObjectTree, namespace, objects_in_heap, referents
from .ownership import keeper

MYPY = False
if MYPY:
    from typing import Any

    from .holders import Holders
    from .object_graph import Roots

MOST_HOLDERS, MOST_IDS = 8, 8192
CACHE_DEPTH = 3  # from a cache through its attributes to its table


class Census(object):
    """Each public method answers a request. Between requests it keeps numbers only, and so no object alive."""

    def __init__(self, holders):
        # type: (Holders) -> None
        self.holders = holders
        self.fills = {}  # type: dict[int, tuple[float, float] | None]
        self.earlier_fills = self.fills
        self.written = {}  # type: dict[int, int]

    def start(self, roots):
        # type: (Roots) -> dict[str, Any]
        kinds = set(map(type, roots.tracked))
        of_caches, of_arrays = set(filter(caches.may_be_cache, kinds)), buffers.array_types() & kinds
        self.earlier_fills = self.fills
        self.fills = {id(item): caches.fill_of(item) for item in roots.tracked if type(item) in of_caches}
        arrays = [id(item) for item in roots.tracked if type(item) in of_arrays and buffers.extent(item)[1]]
        gauges = self.holders.gauges
        return {
            "roots": [[id(item) for _, item in group] for group in roots.groups]
            + [list(map(id, roots.large))[:MOST_IDS]],
            "hidden": list(roots.hidden),
            "full_caches": [key for key, fill in self.fills.items() if fill and fill[0] >= fill[1]][:MOST_IDS],
            "arrays": arrays[:MOST_IDS],
            "is_readable": gauges.allocator.name == "glibc" and objects_in_heap(),
            "resident": gauges.read().get("rss", 0),
        }

    def name(self, roots, gains, full_caches, ways, needed, is_first):
        # type: (Roots, list[list[int]], list[list[int]], list[int], list[int], bool) -> list[dict[str, Any]]
        """The first time, the largest caches that are at their limit. After that, what has grown since.

        The host may have come by a stale pointer, so its `ways` are followed here by true references.
        """
        tree = ObjectTree(roots, set(ways), is_whole=False)
        if not set(needed) <= set(map(id, tree.objects)):
            tree = ObjectTree(roots, set(ways))
        wanted = tree.wanted  # Python 2.7 cannot delete a variable that a comprehension uses
        rows = {id(item): at for at, item in enumerate(tree.objects) if id(item) in wanted}
        paths = Paths(tree, {id(namespace(module)) for module in list(sys.modules.values())})
        grown = self.filling_buffers(rows, paths)
        if is_first:
            found = [(rows[key], size, self.fills[key]) for key, size in full_caches if key in rows]
            return [
                {"path": paths.to_object(at), "bytes": size, "fill": fill[0], "limit": fill[1]}
                for at, size, fill in found
                if fill
            ]
        grown += self.growth(gains, rows, paths)
        largest, members = sorted(grown, key=lambda holder: -holder["bytes"])[:MOST_HOLDERS], {}
        for holder in largest:
            each = sorted(holder.pop("members"))
            holder["kept_by"], through = keeper(tree, each[0])
            holder["through"] = "" if through is None else paths.to_object(through)
            members[holder["path"]] = [holder_at(at, tree, has_place=len(each) <= MOST_HOLDERS) for at in each]
        del tree, paths  # or they would keep alive what is weighed
        roots.__dict__.clear()
        return self.holders.adopt(largest, members)

    def growth(self, gains, rows, paths):
        # type: (list[list[int]], dict[int, int], Paths) -> list[dict[str, Any]]
        tree, holders = paths.tree, {}  # type: ObjectTree, dict[str, dict[str, Any]]
        for key, size, total, is_level, successor in gains:
            at = rows.get(key)
            if at is None or is_weak_table(at, tree) or (successor and not has_part(tree.objects[at], successor)):
                continue
            cache = self.filling_cache(at, tree)
            named = cache[0] if cache else paths.what_grows(at, rows.get(successor))
            path = paths.to_object(named) if cache or named != at else paths.to_contents(at)
            holder = holders.setdefault(path, {"path": path, "bytes": 0, "total": 0, "members": set()})
            holder["bytes"] += size
            if size < 0:
                continue
            holder["members"].add(named)
            holder["is_level"] = holder.get("is_level", True) and is_level
            has_its_table = type(tree.objects[named]) is caches.LRU_CACHE
            holder["total"] = max(holder["total"], total) if has_its_table else holder["total"] + total
            if cache:
                holder.update(fill=cache[1], limit=cache[2])
        return [holder for holder in holders.values() if holder["bytes"] > 0]

    def filling_cache(self, at, tree):
        # type: (int, ObjectTree) -> tuple[int, float, float] | None
        """The cache whose own storage this object is, if that cache has gained entries."""
        item = tree.objects[at]
        for _ in range(CACHE_DEPTH + 1):
            fill, earlier = (each.get(id(tree.objects[at])) for each in (self.fills, self.earlier_fills))
            if fill and earlier and fill[0] > earlier[0] and caches.is_storage(item, tree.objects[at]):
                return (at,) + fill
            at = tree.parents[at]
            if at == NO_PARENT:
                break
        return None

    def filling_buffers(self, rows, paths):
        # type: (dict[int, int], Paths) -> list[dict[str, Any]]
        kinds, found, before, self.written = buffers.array_types(), [], self.written, {}
        for key, at in rows.items():
            item = paths.tree.objects[at]
            if type(item) in kinds and buffers.extent(item)[1]:
                written = self.written[key] = buffers.written_bytes(item)
                if written > before.get(key, written):
                    holder = {"path": paths.to_object(at), "bytes": written - before[key], "members": {at}}
                    found.append(
                        dict(holder, total=written, fill=written, limit=buffers.extent(item)[1], is_buffer=True)
                    )
        return found


def holder_at(at, tree, has_place):
    # type: (int, ObjectTree, bool) -> Holder
    item, owners = tree.objects[at], []  # type: Any, list[Any]
    while tree.parents[at] != NO_PARENT and len(owners) < CACHE_DEPTH:
        at = tree.parents[at]
        owners.append(tree.objects[at])
    if owners and is_queue(owners[0]):  # its own list keeps its length until half of the entries are taken
        item = owners.pop(0)
    return Holder(item, places.place_of(item, owners[0] if owners else None) if has_place else None, owners)


def has_part(item, key):
    # type: (Any, int) -> bool
    """The host also follows a pointer that was left in the padding of a block."""
    return key in map(id, referents(item) + list(namespace(item).values()))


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
