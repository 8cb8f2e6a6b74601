"""How many steps to profile, and whether a heap profiler can see the leak at all."""

import math
from typing import NamedTuple

from leakmatrix.catalogue.pythons import minor
from leakmatrix.results.cell import Cell
from leakmatrix.samples import Counter
from leakmatrix.verdict.thresholds import DRIFT
from leakmatrix.verdict.wording import NAMES

# Unprofiled. A profiler makes it several times as long.
WINDOW_SECONDS, QUICK_STEPS = 1.0, 100_000
# The leak should outweigh the heap's ordinary drift by this much, and a step that differs should weigh little.
DRIFTS, LEAST_STEPS = 8, 64
SAFE_STEPS, SAFE_BYTES = 2000, 32 << 20
PAST_PLATEAU = 1.25
SHORT_SHARE = 0.25
HEAPS = (Counter.HEAP, Counter.CHILD_MEMORY)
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
    # The Python profile takes two windows. The cell's own length is known to fit the limits, and so is a little more.
    window = math.ceil(
        min(wanted, max(cell.steps / (2 + SHORT_SHARE), min(SAFE_STEPS, SAFE_BYTES / visible_rate(cell))))
    )
    return Lengths(math.ceil(max(SHORT_SHARE * window, PAST_PLATEAU * (cell.plateau_step or 0))), window)


def visible_rate(cell: Cell) -> float:
    """The part of the cell's rate that a profiler can follow. With a leaked mapping, that is its whole size."""
    rates = {growth.counter: growth.per_step for growth in cell.growing if growth.counter in _visible(cell)}
    outside_the_heap = next((rates[each] for each in (Counter.BUNDLED, Counter.PRIVATE) if each in rates), 0)
    mappings = sum(rates.get(each, 0) for each in MAPPINGS) if leaks_mappings(cell) else 0
    return sum(rates.get(each, 0) for each in HEAPS) + (mappings or outside_the_heap or rates.get(Counter.MAPPED, 0))


def grows(cell: Cell, *counters: Counter) -> bool:
    return any(growth.counter in counters for growth in cell.growing)


def leaks_mappings(cell: Cell) -> bool:
    """And memray can follow them. An allocator that maps more as it fills is not what leaks."""
    return has_memray(cell) and grows(cell, *MAPPINGS) and not grows(cell, Counter.BUNDLED)


def out_of_sight(cell: Cell) -> str:
    """A sentence on the part of a leak that no profiler here can see, if there is one."""
    if cell.samples.runtime == "jvm":
        return "Only Python probes can be profiled. For a JVM, the site lists the framework's own leak warnings."
    unseen = [growth.counter for growth in cell.growing if growth.counter not in _visible(cell)]
    if not unseen:
        return ""
    names = " and ".join(NAMES[counter] for counter in unseen)
    remedy = " Following mmap needs Python 3.7 or later." if MAPPINGS & set(unseen) else ""
    return f"The profilers follow allocations in Python processes, so they cannot see the growth in {names}.{remedy}"


def has_memray(cell: Cell) -> bool:
    return minor(cell.python) >= (3, 7) and not cell.python_version.endswith("t")


def _visible(cell: Cell) -> set[Counter]:
    if cell.samples.runtime == "jvm":
        return set()
    visible = {*HEAPS, Counter.BUNDLED, Counter.PRIVATE}
    if has_memray(cell):
        return visible | MAPPINGS
    # Before Python 3.6 small objects are in mappings of the interpreter's own, where a census still finds them.
    return visible if cell.samples.objects_in_heap else visible | {Counter.MAPPED}
