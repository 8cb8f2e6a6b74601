"""Python's objects as a tree, in which each hangs from the shortest path to a root."""

import array
import collections
import gc
import os
import sys

from ..paths import as_text

MYPY = False
if MYPY:
    from typing import AbstractSet, Any, Iterable

# Nearer objects come first, so a container that has more than this is still seen to grow.
MOST_OBJECTS = 1500000
MANY_ITEMS, SAMPLED_ITEMS = 256, 2048
CONTAINERS = frozenset((dict, list, set, collections.deque, collections.OrderedDict, collections.defaultdict))
NO_PARENT = -1
AGENT_PACKAGE = __name__.partition(".")[0]
STANDARD_LIBRARY = os.path.dirname(os.__file__) + os.sep
LEAVES = frozenset(map(type, ("", b"", 0, 0.0, None, True, bytearray())))
has_native_size = {}  # type: dict[type, bool]


class Roots(object):
    """Where paths start, most telling first. Nothing is reached through the hidden objects, which are the agent's."""

    def __init__(self, first, hidden):
        # type: (list[tuple[str, Any]], Iterable[Any]) -> None
        self.tracked = gc.get_objects()
        modules = sorted((name, module) for name, module in list(sys.modules.items()) if isinstance(module, type(sys)))
        namespaces = [(name, namespace(module)) for name, module in modules]
        self.hidden = set(map(id, hidden)) | set(map(id, agent_objects(self.tracked))) | {id(first)}
        self.hidden.update(id(module) for _, module in modules)
        self.hidden.update(id(names) for name, names in namespaces if name.startswith(AGENT_PACKAGE))
        self.groups = [first + namespaces + list(local_variables(of_user=True)), list(local_variables(of_user=False))]
        # Those that nothing else leads to are kept by C code.
        self.large = [item for item in self.tracked if type(item) in CONTAINERS and len(item) > MANY_ITEMS]


class ObjectTree(object):
    def __init__(self, roots, wanted=frozenset(), is_whole=True):
        # type: (Roots, AbstractSet[int], bool) -> None
        """A whole tree has samples of large containers, and the `wanted` ids. Any other has only the wanted."""
        self.wanted, self.is_whole = wanted, is_whole
        self.objects = []  # type: list[Any]
        self.parents = array.array("l")
        self.root_names = {}  # type: dict[int, str]
        self.leaf_bytes = {}  # type: dict[int, int]
        self.unvisited = {}  # type: dict[int, int]  # the items of a large container that are like those sampled
        self.seen = set(roots.hidden)
        for group in roots.groups:
            self.grow(group)
        for item in roots.large if is_whole else ():
            self.grow([("(a %s that C code keeps)" % type_name(type(item)), item)])
        del self.seen

    def grow(self, roots):
        # type: (list[tuple[str, Any]]) -> None
        objects, parents, seen = self.objects, self.parents, self.seen
        at = len(objects)
        for name, root in roots:
            if id(root) not in seen and (self.is_whole or id(root) in self.wanted):
                seen.add(id(root))
                self.root_names[len(objects)] = name
                objects.append(root)
                parents.append(NO_PARENT)
        while at < len(objects) < MOST_OBJECTS:
            if type(objects[at]) not in LEAVES:
                for child in self.children(at):
                    if id(child) not in seen:
                        seen.add(id(child))
                        objects.append(child)
                        parents.append(at)
            at += 1

    def children(self, at):
        # type: (int) -> list[Any]
        held, wanted = referents(self.objects[at]), self.wanted
        if self.is_whole and len(held) <= MANY_ITEMS:
            return held
        chosen = [child for child in held if id(child) in wanted] if wanted else []
        if not self.is_whole:
            return chosen
        # Leaves count as part of the container, which is ten times as fast.
        self.leaf_bytes[at] = sum(map(sys.getsizeof, [leaf for leaf in held if type(leaf) in LEAVES]))
        held = [child for child in held if type(child) not in LEAVES and id(child) not in self.seen]
        if len(held) > SAMPLED_ITEMS and self.root_names.get(at) not in sys.modules:
            self.unvisited[at] = len(held) - SAMPLED_ITEMS
            del held[SAMPLED_ITEMS:]
        return chosen + held


def referents(item):
    # type: (Any) -> list[Any]
    held = gc.get_referents(item)
    if type(item) is dict:  # it does not report keys that are strings
        held.extend(item)
    return held


def namespace(item):
    # type: (Any) -> dict[str, Any]
    """An object's attributes, without running any of its code."""
    try:
        names = object.__getattribute__(item, "__dict__")
    except Exception:
        return {}
    return names if type(names) is dict else {}


def is_users(module_name):
    # type: (Any) -> bool
    path = namespace(sys.modules.get(module_name)).get("__file__")
    if not isinstance(path, str) or module_name.startswith(AGENT_PACKAGE) or module_name == "sitecustomize":
        return bool(module_name == "__main__")
    return "-packages" + os.sep not in path and not path.startswith(STANDARD_LIBRARY)


def agent_objects(tracked):
    # type: (list[Any]) -> Iterable[Any]
    kinds = {kind for kind in set(map(type, tracked)) if str(getattr(kind, "__module__", "")).startswith(AGENT_PACKAGE)}
    for item in tracked:
        if type(item) in kinds:
            yield item
            yield namespace(item)


def running_frames():
    # type: () -> Iterable[Any]
    for frame in list(sys._current_frames().values()):
        while frame:
            if not str(frame.f_globals.get("__name__")).startswith(AGENT_PACKAGE):
                yield frame
            frame = frame.f_back  # type: ignore[assignment]


def frame_name(frame):
    # type: (Any) -> str
    """How the path to one of its variables starts."""
    return ("%s.%s()." % (frame.f_globals.get("__name__"), frame.f_code.co_name)).replace("__main__.", "")


def local_variables(of_user):
    # type: (bool) -> Iterable[tuple[str, Any]]
    for frame in running_frames():
        if frame.f_locals is not frame.f_globals and is_users(frame.f_globals.get("__name__")) == of_user:
            for name, value in list(frame.f_locals.items()):
                yield frame_name(frame) + name, value


def own_size(item):
    # type: (Any) -> int
    """A `__sizeof__` written in Python may add in what the object refers to, or do anything at all."""
    kind = type(item)
    try:
        if kind not in has_native_size:
            has_native_size[kind] = not hasattr(kind.__sizeof__, "__code__")
        return sys.getsizeof(item) if has_native_size[kind] else kind.__basicsize__
    except Exception:
        return int(kind.__basicsize__)


def size_below(items):
    # type: (list[Any]) -> int
    """Of these objects and the data that they lead to."""
    seen, total = set(map(id, items)), 0
    for item in items:
        total += own_size(item)
        for child in gc.get_referents(item):
            if id(child) not in seen and not isinstance(child, (type, type(sys), type(size_below))):
                seen.add(id(child))
                items.append(child)
    return total


def objects_in_heap():
    # type: () -> bool
    """Whether small objects go through malloc, and not Python's own allocator."""
    return bool(getattr(sys, "getallocatedblocks", lambda: 1)() == 0)


def type_name(kind):
    # type: (type) -> str
    module = getattr(kind, "__module__", None)
    is_named = isinstance(module, str) and module not in ("builtins", "__builtin__")
    return as_text("%s.%s" % (module, kind.__name__) if is_named else kind.__name__)
