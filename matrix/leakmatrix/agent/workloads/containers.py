"""Counts what the program's own variables hold. It is cheap enough to do between the passes of any loop."""

import collections
import itertools
import numbers
import sys
import types

from ..paths import as_text

MYPY = False
if MYPY:
    from typing import Any, Iterator

COLLECTIONS = (dict, list, set, collections.deque)
NOT_DATA = (type, types.ModuleType, types.FunctionType, types.BuiltinFunctionType, types.MethodType)
MOST_OBJECTS, MOST_GRAPH_NODES, DEPTH, FEW_ITEMS = 2000, 20000, 3, 16
IS_FUNCTION = 1  # in a code object's flags

# `name` is the last in the path, `count` is of items or of a graph's nodes, and `kind` is as in own_run.Container.
Count = collections.namedtuple("Count", "name count kind item_bytes")


def variables(frame, modules):
    # type: (Any, list[tuple[str, Any]]) -> Iterator[tuple[str, str, Any]]
    """Of the project's running functions, and of its modules: each with its path and its name."""
    names = {id(vars(module)): name for name, module in modules}
    while frame:
        if id(frame.f_globals) in names and frame.f_code.co_flags & IS_FUNCTION:
            values = frame.f_locals
            for name, value in list(values.items()):
                yield "%s().%s" % (frame.f_code.co_name, name), name, value
            if type(values) is dict:  # a copy, which would keep its values alive
                values.clear()
        frame = frame.f_back
    for module_name, module in modules:
        for name, value in list(vars(module).items()):
            if not name.startswith("__"):
                yield "%s.%s" % (module_name, name), name, value


def count_all(roots):
    # type: (Iterator[tuple[str, str, Any]]) -> dict[str, Count]
    counts, seen, level = {}, set(), list(roots)
    for _ in range(DEPTH):
        below = []  # type: list[tuple[str, str, Any]]
        for path, name, item in level[:MOST_OBJECTS]:
            if id(item) in seen or issubclass(type(item), NOT_DATA):
                continue
            seen.add(id(item))
            if has_graph(item):
                counts[as_text(path)] = Count(name, graph_size(item), "graph", 0)
            elif issubclass(type(item), COLLECTIONS):
                counts[as_text(path + "[...]")] = count_items(name, item)
                below += [(path + "[...]", name, each) for each in small_table(item)]
            else:
                below += [("%s.%s" % (path, key), key, value) for key, value in list(attributes(item).items())]
        level = below
    return counts


def attributes(item):
    # type: (Any) -> Any
    """Without running any of its code."""
    try:
        return dict(object.__getattribute__(item, "__dict__"))
    except Exception:
        return {}


def small_table(item):
    # type: (Any) -> list[Any]
    """The values of one such as `{"loss": [], "accuracy": []}`."""
    return list(dict.values(item)) if issubclass(type(item), dict) and dict.__len__(item) <= FEW_ITEMS else []


def count_items(name, collection):
    # type: (str, Any) -> Count
    base = next(each for each in COLLECTIONS if issubclass(type(collection), each))  # type: Any
    items = getattr(dict, "itervalues", dict.values)(collection) if base is dict else base.__iter__(collection)
    first = list(itertools.islice(items, 1))
    parts = parts_of(first)
    leaves = [part for part in parts if type(part) not in (dict, list, tuple)]
    is_numbers = bool(leaves) and len(parts) <= FEW_ITEMS and all(issubclass(type(x), numbers.Number) for x in leaves)
    kind = "graph" if any(map(has_graph, leaves)) else "numbers" if is_numbers else "objects"
    size = sum(map(sys.getsizeof, parts)) if is_numbers else 0
    return Count(name, base.__len__(collection), kind, size)


def parts_of(items):
    # type: (list[Any]) -> list[Any]
    """An item, and the fields of one that is a small record."""
    records = [item for item in items if type(item) in (dict, list, tuple)]
    fields = (getattr(each, "itervalues", each.values)() if type(each) is dict else each for each in records)
    return items + [field for each in fields for field in itertools.islice(each, FEW_ITEMS)]


def has_graph(item):
    # type: (Any) -> bool
    tensor = getattr(sys.modules.get("torch"), "Tensor", ())
    return issubclass(type(item), tensor) and item.grad_fn is not None


def graph_size(tensor):
    # type: (Any) -> int
    seen, pending = set(), [tensor.grad_fn]  # type: set[Any], list[Any]
    while pending and len(seen) < MOST_GRAPH_NODES:
        node = pending.pop()
        if node is not None and node not in seen:
            seen.add(node)
            pending.extend(following for following, _ in node.next_functions)
    return len(seen)
