"""Python's objects as a tree, in which each hangs from the shortest path to a root."""

import array
import gc
import sys

from ..paths import as_text

MYPY = False
if MYPY:
    from typing import Any, Iterable

# Nearer objects come first, so a container that has more than this is still seen to grow.
MOST_OBJECTS = 3000000
MANY_ITEMS = 256
NO_PARENT = -1
AGENT_PACKAGE = __name__.partition(".")[0]
LEAVES = frozenset(map(type, ("", b"", 0, 0.0, None, True, bytearray())))


class ObjectTree(object):
    def __init__(self, first_roots, hidden):
        # type: (list[tuple[str, Any]], Iterable[Any]) -> None
        """Nothing is reached through the `hidden` objects, which are the agent's own."""
        tracked = gc.get_objects()
        self.objects = []  # type: list[Any]
        self.parents = array.array("l")
        self.root_names = {}  # type: dict[int, str]
        self.leaf_bytes = {}  # type: dict[int, int]
        self.seen = set(map(id, hidden)) | {id(self), id(vars(self)), id(first_roots)}
        modules = sorted((name, module) for name, module in list(sys.modules.items()) if isinstance(module, type(sys)))
        namespaces = [(name, namespace(module)) for name, module in modules]
        self.seen.update(id(module) for _, module in modules)
        self.seen.update(id(names) for name, names in namespaces if name.startswith(AGENT_PACKAGE))
        self.grow(first_roots + namespaces + list(local_variables()))
        for item in tracked:
            if id(item) not in self.seen:
                self.grow([("(a %s that C code keeps)" % type_name(type(item)), item)])
        del self.seen

    def grow(self, roots):
        # type: (list[tuple[str, Any]]) -> None
        objects, parents, seen = self.objects, self.parents, self.seen
        at = len(objects)
        for name, root in roots:
            if id(root) not in seen:
                seen.add(id(root))
                self.root_names[len(objects)] = name
                objects.append(root)
                parents.append(NO_PARENT)
        while at < len(objects) < MOST_OBJECTS:
            item = objects[at]
            if type(item) not in LEAVES:
                held = gc.get_referents(item)
                if type(item) is dict:  # it does not report keys that are strings
                    held.extend(item)
                if len(held) > MANY_ITEMS:  # they count as part of the container, which is ten times as fast
                    self.leaf_bytes[at] = sum(map(sys.getsizeof, [leaf for leaf in held if type(leaf) in LEAVES]))
                    held = [child for child in held if type(child) not in LEAVES]
                for child in held:
                    if id(child) not in seen:
                        seen.add(id(child))
                        objects.append(child)
                        parents.append(at)
            at += 1


def namespace(item):
    # type: (Any) -> dict[str, Any]
    """An object's attributes, without running any of its code."""
    try:
        names = object.__getattribute__(item, "__dict__")
    except Exception:
        return {}
    return names if type(names) is dict else {}


def local_variables():
    # type: () -> Iterable[tuple[str, Any]]
    for frame in list(sys._current_frames().values()):
        while frame:
            module = str(frame.f_globals.get("__name__"))
            if not module.startswith(AGENT_PACKAGE) and frame.f_locals is not frame.f_globals:
                for name, value in list(frame.f_locals.items()):
                    yield "%s.%s().%s" % (module, frame.f_code.co_name, name), value
            frame = frame.f_back  # type: ignore[assignment]


def own_size(item):
    # type: (object) -> int
    """A `__sizeof__` written in Python may add in what the object refers to, or do anything at all."""
    try:
        return type(item).__basicsize__ if hasattr(type(item).__sizeof__, "__code__") else sys.getsizeof(item)
    except Exception:
        return type(item).__basicsize__


def type_name(kind):
    # type: (type) -> str
    module = getattr(kind, "__module__", None)
    is_named = isinstance(module, str) and module not in ("builtins", "__builtin__")
    return as_text("%s.%s" % (module, kind.__name__) if is_named else kind.__name__)
