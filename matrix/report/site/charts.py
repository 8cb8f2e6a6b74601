"""Which samples to draw for a cell."""

from bisect import bisect_left
from collections.abc import Callable

from msgspec.structs import replace

from matrix.report.site.plot import Chart, Curve
from matrix.results.model import Cell
from matrix.samples import COUNTS, Burst, Counter, Trace
from matrix.text import LARGEST_NUMBER, sane
from matrix.verdict.model import Verdict

MOST_POINTS = 64
NAMES = {
    Counter.HEAP: "Live heap",
    Counter.HELD: "Freed memory held by the allocator",
    Counter.MAPPED: "Private mappings",
    Counter.SHARED: "Shared and file mappings",
    Counter.PRIVATE: "Memory outside the heap",
    Counter.BUNDLED: "Memory in bundled allocators",
    Counter.MEMORY_FILES: "Shared memory and files in RAM",
    Counter.CHILD_RESIDENT: "Resident memory of child processes",
    Counter.RSS: "Resident memory (RSS)",
    Counter.USS: "Unique memory (USS)",
    Counter.PSS: "Proportional memory (PSS)",
    Counter.CHILD_MEMORY: "Memory of child processes",
    Counter.JAVA_HEAP: "Java heap",
    Counter.DEVICE_ALLOCATED: "Device memory in use",
    Counter.DEVICE_RESERVED: "Device memory reserved",
    Counter.DRIVER: "Device memory by the driver",
    Counter.PINNED: "Pinned and managed memory",
    Counter.DESCRIPTORS: "Open descriptors",
    Counter.THREADS: "Threads",
    Counter.CHILDREN: "Child processes",
}
_PILES: dict[Verdict, tuple[str, str, Callable[[Burst], int]]] = {
    Verdict.BACKLOG: ("Queued memory", "drain", lambda burst: burst.drained),
    Verdict.DEFERRED: ("Garbage", "collection", lambda burst: burst.collected),
}


def drawable(cell: Cell) -> Cell:
    """With no more samples than a plot can show."""
    if not cell.samples.traces:
        return cell
    trace = cell.samples.traces[0]
    rows = len(trace.steps)
    stride = rows // MOST_POINTS + 1

    def thinned(column: list[int]) -> list[int]:
        return column[: rows - 1 : stride] + column[rows - 1 : rows]

    thin = Trace(
        steps=thinned(trace.steps),
        counters={counter: thinned(column) for counter, column in trace.counters.items()},
        detailed={step: trace.detailed[step] for step in (min(trace.detailed), max(trace.detailed))}
        if trace.detailed
        else {},
        bursts=trace.bursts[:MOST_POINTS],
    )
    return replace(cell, samples=replace(cell.samples, traces=[thin]))


def charts_of(cell: Cell, neighbour: Cell | None) -> list[Chart]:
    """What decided the verdict, and then what `top` would have shown."""
    if not cell.samples.traces:
        return []
    if neighbour and (not neighbour.samples.traces or neighbour.samples.outside != cell.samples.outside):
        neighbour = None
    trace, other = cell.samples.traces[0], neighbour.samples.traces[0] if neighbour else Trace()
    unit = "Milliseconds" if cell.samples.outside else "Steps"
    charts = []
    if cell.verdict in _PILES:
        title, cure, freed = _PILES[cell.verdict]
        own, theirs = _bursts(trace, freed), _bursts(other, freed)
        charts.append(Chart(title, f"Steps without a {cure}", f"Freed by a {cure}", own, theirs))
    leak = next((one for one in (cell, neighbour) if one and one.verdict is Verdict.LEAK), None)
    for counter in _counters(cell, leak):
        own, theirs = (_curve(one.steps, one.counters.get(counter, [])) for one in (trace, other))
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
    return [chart for chart in charts if len(chart.own.x) > 1]


def _counters(cell: Cell, leak: Cell | None) -> list[Counter]:
    measured = cell.samples.traces[0].counters
    chosen = [growth.counter for growth in leak.growing if growth.counter in measured][:2] if leak else []
    if not chosen:
        usual = [Counter.DEVICE_ALLOCATED, Counter.DEVICE_RESERVED, Counter.DRIVER, Counter.HEAP, Counter.JAVA_HEAP]
        chosen = [counter for counter in usual if counter in measured]
    return list(dict.fromkeys([*chosen, Counter.RSS]))


def _end_of_warm_up(curve: Curve, leak: Cell, counter: Counter) -> int:
    """Megabytes of warm-up would flatten the slope of a small leak, so its own plot starts after them."""
    if not curve.x or all(growth.counter != counter for growth in leak.growing):
        return 0
    row = bisect_left(curve.x, max(sane(leak.plateau_step) or 0, min(curve.x[-1], sane(leak.steps) or 0) / 10))
    if len(curve.x) - row < 4 or abs(curve.y[row] - curve.y[0]) <= abs(curve.y[-1] - curve.y[row]):
        return 0
    return curve.x[row]


def _bursts(trace: Trace, freed: Callable[[Burst], int]) -> Curve:
    bursts = sorted(trace.bursts, key=lambda burst: burst.steps)
    return _curve([0, *(burst.steps for burst in bursts)], [0, *map(freed, bursts)])


def _curve(steps: list[int], values: list[int]) -> Curve:
    """Empty if no run could have given these numbers."""
    x, y = steps[: len(values)], values[: len(steps)]
    if x and x == sorted(x) and x[0] >= 0 and max(x[-1], max(y), -min(y)) < LARGEST_NUMBER:
        return Curve(x, y)
    return Curve([], [])


def _growth(curve: Curve, start: int) -> Curve:
    row = bisect_left(curve.x, start)
    base = curve.y[row] if row < len(curve.y) else 0
    return Curve(curve.x[row:], [value - base for value in curve.y[row:]])
