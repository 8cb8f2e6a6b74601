"""How many steps to profile, and whether a heap profiler can see the leak at all."""

import math
from typing import NamedTuple

from matrix.catalogue.pythons import minor
from matrix.results.model import Cell
from matrix.samples import Counter
from matrix.verdict.thresholds import DRIFT
from matrix.verdict.wording import NAMES

# Unprofiled. A profiler makes it several times as long.
WINDOW_SECONDS, QUICK_STEPS = 1.0, 100_000
# The leak should outweigh the heap's ordinary drift by this much, and a step that differs should weigh little.
DRIFTS, LEAST_STEPS = 8, 64
PAST_PLATEAU = 1.25
SHORT_SHARE = 0.25
MAPPINGS = {Counter.MAPPED, Counter.SHARED}


class Lengths(NamedTuple):
    short: int
    window: int  # the steps that the long run adds


def lengths(cell: Cell) -> Lengths:
    trace = cell.samples.traces[0]
    late = len(trace.steps) // 2
    steps_per_second = (trace.steps[-1] - trace.steps[late]) / max(1e-6, trace.seconds[-1] - trace.seconds[late])
    quick = min(WINDOW_SECONDS * steps_per_second, QUICK_STEPS)
    wanted = max(quick, DRIFTS * DRIFT[Counter.HEAP] / visible_rate(cell), LEAST_STEPS)
    # The Python profile takes two windows. The cell's own length is known to fit the limits.
    window = math.ceil(min(wanted, cell.steps / (2 + SHORT_SHARE)))
    return Lengths(math.ceil(max(SHORT_SHARE * window, PAST_PLATEAU * (cell.plateau_step or 0))), window)


def visible_rate(cell: Cell) -> float:
    return sum(growth.per_step for growth in cell.growing if growth.counter in _visible(cell))


def leaks_mappings(cell: Cell) -> bool:
    """And memray can follow them."""
    return _has_memray(cell) and any(growth.counter in MAPPINGS for growth in cell.growing)


def out_of_sight(cell: Cell) -> str:
    """A sentence on the part of a leak that no profiler here can see, if there is one."""
    if cell.samples.runtime == "jvm":
        return "Only Python probes can be profiled. For a JVM, the site lists the framework's own leak warnings."
    unseen = [growth.counter for growth in cell.growing if growth.counter not in _visible(cell)]
    if not unseen:
        return ""
    names = " and ".join(NAMES[counter] for counter in unseen)
    remedy = " Following mmap needs Python 3.7 or later." if MAPPINGS & set(unseen) else ""
    return f"A heap profiler follows allocations in one process, so it cannot see the growth in {names}.{remedy}"


def _visible(cell: Cell) -> set[Counter]:
    if cell.samples.runtime == "jvm":
        return set()
    if _has_memray(cell):
        return {Counter.HEAP, *MAPPINGS}
    # Before Python 3.6 small objects are in mappings of the interpreter's own, where a census still finds them.
    return {Counter.HEAP} if cell.samples.objects_in_heap else {Counter.HEAP, Counter.MAPPED}


def _has_memray(cell: Cell) -> bool:
    return minor(cell.python) >= (3, 7)
