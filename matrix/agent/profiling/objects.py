"""Which Python objects pile up, by the garbage collector's lists, and which lines make them, by tracemalloc."""

import gc
import json
import os
import sys

from ..inside.object_graph import own_size, type_name
from ..paths import as_text, is_agent_file, output, place

MYPY = False
if MYPY:
    from typing import Any, Iterator

    from ..stepper import Stepper

FRAMES = 6
UNLIMITED = 1 << 62  # the host holds the limit on memory


def record(stepper, short, window):
    # type: (Stepper, int, int) -> None
    """Writes what `window` steps add after `short` ones, as `matrix.explain.objects.ObjectGrowth`."""
    if sys.version_info[0] > 2:
        lines = growing_lines(stepper, short, window)
    else:
        lines = []
        run(stepper, short)
    # Over steps of its own, because under tracemalloc a census is slow. It waits in a file, where no census sees it.
    write("census.json", census())
    run(stepper, window)
    after = census()
    with open(output("census.json")) as stream:
        before = json.load(stream)
    types = []
    for name in set(before) | set(after):
        (count, size), (old_count, old_size) = after.get(name, (0, 0)), before.get(name, (0, 0))
        types.append({"names": [name], "count": count - old_count, "size": size - old_size})
    write("objects.json", {"lines": lines, "types": types})


def run(stepper, steps):
    # type: (Stepper, int) -> None
    stepper.run(steps, UNLIMITED)
    stepper.drain()
    if hasattr(gc, "unfreeze"):  # frozen objects are in no list
        gc.unfreeze()
    gc.collect()


def growing_lines(stepper, short, window):
    # type: (Stepper, int, int) -> list[dict[str, Any]]
    import tracemalloc

    tracemalloc.start(FRAMES)
    run(stepper, short)
    before = tracemalloc.take_snapshot()
    run(stepper, window)
    after = tracemalloc.take_snapshot()
    tracemalloc.stop()
    lines = []
    for change in after.compare_to(before, "traceback"):
        frames = list(change.traceback)[:: -1 if sys.version_info >= (3, 7) else 1]
        names = [place(frame.filename, frame.lineno) for frame in frames if not is_agent_file(frame.filename)]
        if names and frames[0].filename != tracemalloc.__file__:
            lines.append({"names": names, "count": change.count_diff, "size": change.size_diff})
    return lines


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


def write(name, document):
    # type: (str, object) -> None
    with open(output(name), "w") as stream:
        json.dump(document, stream)
