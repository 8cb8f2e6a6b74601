"""Which samples to draw for a cell."""

from bisect import bisect_left
from collections.abc import Sequence

from matrix.report.plot import Chart, Points
from matrix.report.text import LARGEST_NUMBER, sane
from matrix.results.model import Cell
from matrix.samples import COUNTS, Counter, Trace
from matrix.verdict.model import Verdict

MOST_POINTS = 80
NAMES = {
    Counter.HEAP: "Live heap",
    Counter.HELD: "Freed memory held by the allocator",
    Counter.MAPPED: "Private mappings",
    Counter.SHARED: "Shared and file mappings",
    Counter.RSS: "Resident memory (RSS)",
    Counter.USS: "Unique memory (USS)",
    Counter.PSS: "Proportional memory (PSS)",
    Counter.CHILD_MEMORY: "Memory of child processes",
    Counter.JAVA_HEAP: "Java heap",
    Counter.DEVICE_ALLOCATED: "Device memory in use",
    Counter.DEVICE_RESERVED: "Device memory reserved",
    Counter.DRIVER: "Device memory by the driver",
    Counter.DESCRIPTORS: "Open descriptors",
    Counter.THREADS: "Threads",
    Counter.CHILDREN: "Child processes",
}


def charts_of(cell: Cell, neighbour: Cell | None) -> list[Chart]:
    """What decided the verdict, and then what `top` would have shown."""
    if not cell.samples.traces:
        return []
    if neighbour and (not neighbour.samples.traces or neighbour.samples.outside != cell.samples.outside):
        neighbour = None
    trace, other = cell.samples.traces[0], neighbour.samples.traces[0] if neighbour else Trace()
    unit = "Milliseconds" if cell.samples.outside else "Steps"
    charts = []
    if cell.verdict is Verdict.BACKLOG:
        charts.append(
            Chart("Queued memory", "Steps without a drain", "Freed by a drain", _bursts(trace), _bursts(other))
        )
    if cell.verdict is Verdict.DEFERRED:
        own, theirs = (_pairs(one.steps, one.collected) for one in (trace, other))
        charts.append(Chart("Garbage", unit, "Freed by a collection", own, theirs))
    leak = next((one for one in (cell, neighbour) if one and one.verdict is Verdict.LEAK), None)
    for counter in _counters(cell, leak):
        own, theirs = (_pairs(one.steps, one.counters.get(counter, [])) for one in (trace, other))
        start = _end_of_warm_up(own, leak, counter) if leak and cell.verdict is not Verdict.BOUNDED else 0
        charts.append(
            Chart(
                NAMES[counter],
                unit,
                f"Growth since step {start:,}" if start else "Growth",
                _growth(own, start),
                _growth(theirs, start),
                is_count=counter in COUNTS,
                # Drift under the floor must look as flat as the verdict says that it is.
                least_span=(sane(cell.floor_bytes_per_step) or 0) * (sane(cell.steps) or 0),
            )
        )
    return [chart for chart in charts if len(chart.own) > 1]


def _counters(cell: Cell, leak: Cell | None) -> list[Counter]:
    measured = cell.samples.traces[0].counters
    chosen = [growth.counter for growth in leak.growing if growth.counter in measured][:2] if leak else []
    if not chosen:
        usual = [Counter.DEVICE_ALLOCATED, Counter.DEVICE_RESERVED, Counter.DRIVER, Counter.HEAP, Counter.JAVA_HEAP]
        chosen = [counter for counter in usual if counter in measured]
    return list(dict.fromkeys([*chosen, Counter.RSS]))


def _end_of_warm_up(points: Points, leak: Cell, counter: Counter) -> int:
    """Megabytes of warm-up would flatten the slope of a small leak, so its own plot starts after them."""
    if not points or all(growth.counter != counter for growth in leak.growing):
        return 0
    after = max(sane(leak.plateau_step) or 0, min(points[-1][0], sane(leak.steps) or 0) / 10)
    later = [point for point in points if point[0] >= after]
    if len(later) < 4 or abs(later[0][1] - points[0][1]) <= abs(later[-1][1] - later[0][1]):
        return 0
    return later[0][0]


def _bursts(trace: Trace) -> Points:
    return _pairs([0, *(burst.steps for burst in trace.bursts)], [0, *(burst.drained for burst in trace.bursts)])


def _pairs(steps: Sequence[int], values: Sequence[int]) -> Points:
    points = sorted(zip(steps, values, strict=False))
    if len(points) > MOST_POINTS:
        points = [points[0], *points[1 : -1 : len(points) // MOST_POINTS + 1], points[-1]]
    return [point for point in points if 0 <= point[0] < LARGEST_NUMBER and abs(point[1]) < LARGEST_NUMBER]


def _growth(points: Points, start: int) -> Points:
    points = points[bisect_left(points, (start,)) :]
    return [(step, value - points[0][1]) for step, value in points]
