"""Whose a holder is: the workload's, or a package's."""

import sys
import types

from .caches import LRU_CACHE
from .object_graph import NO_PARENT, is_users, namespace

MYPY = False
if MYPY:
    from typing import Any

    from .object_graph import ObjectTree

WORKLOAD = "workload"
# A container from one of these belongs to whoever made it.
CONTAINER_MODULES = frozenset(
    [
        "builtins",
        "__builtin__",
        "abc",
        "array",
        "cachetools",
        "collections",
        "functools",
        "queue",
        "_queue",
        "Queue",
        "thread",
        "_thread",
        "types",
        "weakref",
        "_weakrefset",
    ]
)


def keeper(tree, at):
    # type: (ObjectTree, int) -> tuple[str | None, int | None]
    """The workload or the package whose code is nearest above it; and the workload's object through which that is."""
    package, through = None, None
    below = at if type(tree.objects[at]) is LRU_CACHE else None
    while below is not None or tree.parents[at] != NO_PARENT:
        at, below = tree.parents[at] if below is None else below, None
        module = module_of(tree.objects[at])
        if module and is_users(module):
            return package or WORKLOAD, through
        if module:
            package, through = package or module.partition(".")[0], at
    root = tree.root_names[at]
    if root.startswith("(") or root in sys.modules:
        return package, None
    module = root.partition("()")[0].rpartition(".")[0]  # of a local variable; the others are the workload's state
    if module and not is_users(module):
        return package or module.partition(".")[0], None
    return package or WORKLOAD, through


def module_of(item):
    # type: (Any) -> str | None
    kind = type(item)
    if kind is dict:
        name = item.get("__name__")
        return name if type(name) is str and namespace(sys.modules.get(name)) is item else None
    is_definition = issubclass(kind, (type, types.FunctionType)) or kind is LRU_CACHE
    name = getattr(item if is_definition else kind, "__module__", None)
    return name if isinstance(name, str) and name.partition(".")[0] not in CONTAINER_MODULES else None
