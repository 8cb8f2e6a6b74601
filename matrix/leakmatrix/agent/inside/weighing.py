"""How much memory something keeps alive, whatever its type: what comes back when a sealed copy lets go of it."""

import collections
import ctypes
import gc
import mmap
import sys
import types

from . import places, sealed_copy
from .holder_paths import item_label
from .object_graph import LEAVES, frame_name, is_users, namespace, running_frames

MYPY = False
if MYPY:
    from typing import Any, Callable, Iterator

    from .gauges import Gauges
    from .places import Place

    Named = tuple[str, Place]

NOT_DATA = (type, types.ModuleType, types.FunctionType, types.BuiltinFunctionType, types.MethodType)
MOST_NAMES, MOST_INSIDE, DEPTH = 400, 32, 3
TRIES = 3


def weights(gauges, releases):
    # type: (Gauges, list[Callable[[], Any]]) -> list[dict[str, int] | None]
    """The bytes that each call frees, after those before it. None for one that crashes or hangs the copy."""
    found = []  # type: list[dict[str, int] | None]
    for _ in range(TRIES):
        skipped = [weight is None for weight in found]
        rest = sealed_copy.answers(lambda statm: weigh_each(gauges, releases, skipped, statm))  # noqa: B023
        if not rest:  # it got nowhere, which is no call's fault
            continue
        found += rest[1 + len(found) :]
        if len(found) < len(releases):
            found.append(None)
        if len(found) == len(releases):
            break
    return found + [None] * (len(releases) - len(found))


def weigh_each(gauges, releases, skipped, statm):
    # type: (Gauges, list[Callable[[], Any]], list[bool], int) -> Iterator[dict[str, int]]
    text = ctypes.create_string_buffer(256)

    def read():
        # type: () -> dict[str, int]
        in_use, taken = gauges.allocator.read()
        sealed_copy.LIBC.pread(statm, text, ctypes.c_size_t(255), ctypes.c_long(0))
        mapped = int(text.value.split()[5]) * mmap.PAGESIZE - taken
        return {"heap": in_use, "mapped": mapped, "bundled": sum(each() for each in gauges.bundled.readers.values())}

    if hasattr(gc, "unfreeze"):
        gc.unfreeze()
    gc.collect()
    before = read()
    yield {}
    for at, release in enumerate(releases):
        if not any(skipped[at : at + 1]) and release():
            gc.collect()
        after = read()
        yield {counter: before[counter] - after[counter] for counter in before}
        before = after


def drop(place):
    # type: (Place) -> bool
    """True if the value may now be in a cycle that only a collection frees."""
    value = place.value()
    place.write(None)
    return gc.is_tracked(value) and sys.getrefcount(value) > 2


def users_names(roots):
    # type: (list[tuple[str, Any]]) -> list[Named]
    """The workload's variables and what they contain, innermost first."""
    spaces = roots + [
        (name, namespace(module)) for name, module in sorted(sys.modules.items()) if module and is_users(name)
    ]
    level = [each for name, space in spaces for each in named_inside(name, space, is_namespace=name in sys.modules)]
    for frame in running_frames():
        if is_users(frame.f_globals.get("__name__")):
            level += [(frame_name(frame) + place.name, place) for place in places.locals_of(frame)]
    found = collections.OrderedDict()  # type: dict[str, Place]
    for _ in range(DEPTH):
        level = [(path, place) for path, place in level if path not in found and is_data(place.value())]
        found.update(level[: MOST_NAMES - len(found)])
        inner = (named_inside(path, place.value()) for path, place in level[:MOST_NAMES])
        level = [each for named in inner if len(named) <= MOST_INSIDE for each in named]
    return list(found.items())[::-1]


def named_inside(path, owner, is_namespace=False):
    # type: (str, Any, bool) -> list[Named]
    if type(owner) in (list, tuple):
        place_at = places.item if type(owner) is list else places.tuple_item
        return [("%s[%d]" % (path, at), place_at(owner, at)) for at in range(min(len(owner), MOST_INSIDE + 1))]
    if type(owner) is dict and not is_namespace:
        found = list(places.inside(owner)) if len(owner) <= MOST_INSIDE else []
        return [(path + item_label(owner, place.value()), place) for place in found]
    return [("%s.%s" % (path, each.name), each) for each in places.inside(owner) if not str(each.name).startswith("__")]


def is_data(value):
    # type: (Any) -> bool
    kind = type(value)
    return not issubclass(kind, NOT_DATA) and (kind not in LEAVES or sys.getsizeof(value) > mmap.PAGESIZE)
