"""Which Python objects pile up, by the garbage collector's lists, and which lines make them, by tracemalloc."""

import gc
import json
import os
import sys

from ..inside.inspector import collect_everything
from ..inside.object_graph import own_size, type_name
from ..paths import output
from .frames import described, write

MYPY = False
if MYPY:
    from typing import Any, Iterator

FRAMES = 32  # enough to get from inside a library back to the user's own line
snapshot = None  # type: Any


def start_lines():
    # type: () -> None
    if sys.version_info[0] > 2:
        __import__("tracemalloc").start(FRAMES)


def mark_lines():
    # type: () -> None
    global snapshot
    collect_everything()
    if sys.version_info[0] > 2:
        snapshot = sys.modules["tracemalloc"].take_snapshot()


def stop_lines():
    # type: () -> None
    global snapshot
    if not snapshot:
        return
    import tracemalloc

    collect_everything()
    after = tracemalloc.take_snapshot()
    tracemalloc.stop()
    lines = []
    for change in after.compare_to(snapshot, "traceback"):
        frames = list(change.traceback)[:: -1 if sys.version_info >= (3, 7) else 1]
        if frames[0].filename != tracemalloc.__file__:
            places = [(frame.filename, frame.lineno) for frame in frames]
            lines.append(described(places, change.count_diff, change.size_diff))
    snapshot = None
    write("lines", lines)


def start_types():
    # type: () -> None
    """The count waits in a file, where the next one does not see it."""
    collect_everything()
    write("census", census())


def stop_types():
    # type: () -> None
    collect_everything()
    after = census()
    with open(output("census.%d.json" % os.getpid())) as stream:
        before = json.load(stream)
    types = []
    for name in set(before) | set(after):
        (count, size), (old_count, old_size) = after.get(name, (0, 0)), before.get(name, (0, 0))
        types.append({"names": [name], "count": count - old_count, "size": size - old_size})
    write("types", types)


def census():
    # type: () -> dict[str, list[int]]
    """The number and the bytes of each type's objects."""
    totals = {}  # type: dict[type, list[int]]
    for item in live_objects():
        total = totals.setdefault(type(item), [0, 0])
        total[0] += 1
        total[1] += own_size(item)
    named = {}  # type: dict[str, list[int]]
    for kind, (count, size) in totals.items():
        total = named.setdefault(type_name(kind), [0, 0])
        total[0] += count
        total[1] += size
    return named


def live_objects():
    # type: () -> Iterator[object]
    """The collector lists only containers. Strings and the like are found through what holds them."""
    pending = gc.get_objects()
    seen = set()  # type: set[int]
    while pending:
        item = pending.pop()
        yield item
        # A dictionary does not report keys that are strings.
        for held in gc.get_referents(item) + (list(item) if type(item) is dict else []):
            if not gc.is_tracked(held) and id(held) not in seen:
                seen.add(id(held))
                pending.append(held)
