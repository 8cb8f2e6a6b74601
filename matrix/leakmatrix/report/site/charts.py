"""Which samples to draw for a cell."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Mapping
from itertools import accumulate

from msgspec.structs import replace

from leakmatrix.analysis.rows import predates_loop
from leakmatrix.report.site.plot import Chart, Curve
from leakmatrix.results.cell import Cell
from leakmatrix.samples import COUNTS, Burst, Counter, Trace
from leakmatrix.text import LARGEST_NUMBER, sane
from leakmatrix.units import duration
from leakmatrix.verdict.judgement import Verdict
from leakmatrix.verdict.lost import last_round

MOST_POINTS = 64
# The height of a flat plot, in leaks at the floor, so that drift under the floor looks as flat as the verdict says.
FLOORS_IN_VIEW = 3
# A leak's curve that ends lower than this share of its own range is more noise than slope.
CLEAR_RISE = 3 / 4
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
    Counter.FILE_PAGES: "Resident pages of mapped files",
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
        return column if stride == 1 else column[: rows - 1 : stride] + column[rows - 1 : rows]

    thin = Trace(
        steps=thinned(trace.steps),
        counters={counter: thinned(column) for counter, column in trace.counters.items()},
        detailed={step: trace.detailed[step] for step in (min(trace.detailed), max(trace.detailed))}
        if trace.detailed
        else {},
        bursts=trace.bursts[:MOST_POINTS],
        wall_seconds=sum(each.wall_seconds for each in cell.samples.traces),
        scans=last_round(trace)[-MOST_POINTS:],
    )
    return replace(cell, samples=replace(cell.samples, traces=[thin]))


def charts_of(cell: Cell, neighbour: Cell | None) -> list[Chart]:
    """What decided the verdict, and then what `top` would have shown."""
    if not cell.samples.traces:
        return []
    if neighbour and (not neighbour.samples.traces or neighbour.samples.outside != cell.samples.outside):
        neighbour = None
    trace, other = cell.samples.traces[0], neighbour.samples.traces[0] if neighbour else Trace()
    charts = []
    if cell.verdict in _PILES:
        title, cure, freed = _PILES[cell.verdict]
        own = _pile(trace, freed)
        theirs = _beside(_pile(other, freed), own)
        charts.append(Chart(title, f"Steps without a {cure}", f"Most freed by a {cure}", own, theirs))
    leak = next((one for one in (cell, neighbour) if one and one.verdict.keeps_growing), None)
    for counter in _counters(cell, leak):
        own, theirs = (_curve(one.steps, one.counters.get(counter, [])) for one in (trace, other))
        if len(own.x) > 1:
            charts.append(_chart(cell, counter, own, theirs))
    if cell.verdict is Verdict.BOUNDED and charts:
        charts[0].limit = max(0, int(sane(cell.plateau_bytes) or 0))
        charts[0].limit_step = int(sane(cell.plateau_step) or 0)
    if cell.evidence == "lost" and charts and _is_noisy(charts[0].own):
        lost = _curve([scan.step for scan in trace.scans], [sum(scan.lost.values()) for scan in trace.scans])
        charts.insert(0, Chart("Memory that nothing points to", "Steps", "Found by a scan", lost, Curve([], [])))
    return [chart for chart in charts if len(chart.own.x) > 1]


def _is_noisy(curve: Curve) -> bool:
    """A scan can prove a leak long before it stands out from what a busy library allocates and frees."""
    return len(curve.y) > 1 and curve.y[-1] - curve.y[0] < CLEAR_RISE * (max(curve.y) - min(curve.y))


def _chart(cell: Cell, counter: Counter, own: Curve, theirs: Curve) -> Chart:
    is_by_time = cell.samples.is_by_time
    chart = Chart(NAMES[counter], "Seconds" if is_by_time else "Steps", "Growth", own, theirs, counter in COUNTS)
    chart.steps_per_tick = 1000 if is_by_time else 1
    start = 0
    if cell.verdict.keeps_growing:
        start = _end_of_warm_up(own, cell, counter)
    elif (counter is Counter.HELD and predates_loop(cell)) or (
        cell.verdict is Verdict.CLEAN and counter is Counter.RSS
    ):
        # From zero: such freed memory never grew, and against its own small range any warm-up would look steep in RSS.
        chart.y_label, chart.neighbour = "In all", _beside(theirs, own)
        return chart
    elif cell.verdict is Verdict.CLEAN:
        # The part of the run that the verdict is about, beside a leak of the size that it rules out.
        start = own.x[min(bisect_left(own.x, own.x[-1] / 2), len(own.x) - 2)]
        chart.floor = 0 if chart.is_count else max(0, sane(cell.floor_bytes_per_step) or 0)
        chart.least_span = min(LARGEST_NUMBER, FLOORS_IN_VIEW * chart.floor * (own.x[-1] - start))
    if start:
        chart.y_label = f"Growth after {duration(start / 1000)}" if is_by_time else f"Growth since step {start:,}"
    chart.own = _growth(_between(own, start or own.x[0], own.x[-1]))
    chart.neighbour = _growth(_beside(theirs, chart.own))
    return chart


def _counters(cell: Cell, leak: Cell | None) -> list[Counter]:
    measured = cell.samples.traces[0].counters
    if cell.verdict is Verdict.RETAINED:
        chosen = [Counter.DEVICE_RESERVED, Counter.DEVICE_ALLOCATED] if cell.place == "device allocator" else []
        chosen = chosen or [Counter.HELD, Counter.HEAP]
    elif cell.verdict is Verdict.BOUNDED and (plateau := sane(cell.plateau_bytes)):
        chosen = [*_levelled(measured, plateau, is_cache=bool(cell.holder)), Counter.HEAP]
    elif cell.verdict in _PILES:
        return []  # the samples come after a drain and a collection, so they cannot show the pile
    else:
        chosen = [growth.counter for growth in leak.growing if growth.counter in measured][:2] if leak else []
    if not chosen:
        chosen = [Counter.DEVICE_ALLOCATED, Counter.DEVICE_RESERVED, Counter.DRIVER, Counter.HEAP, Counter.JAVA_HEAP]
    return [counter for counter in dict.fromkeys([*chosen, Counter.RSS]) if counter in measured]


def _levelled(measured: Mapping[Counter, list[int]], plateau: float, *, is_cache: bool) -> list[Counter]:
    """The counter whose rise the cell speaks of. A cache that is still filling has not risen so far in any."""
    rises = {
        counter: sane(max(values) - values[0]) or 0
        for counter, values in measured.items()
        if values and counter not in (*COUNTS, Counter.SHARED, Counter.HELD, Counter.FILE_PAGES)
    }
    nearest = min(rises, key=lambda counter: abs(rises[counter] - plateau), default=None)
    return [nearest] if nearest and not (is_cache and rises[nearest] < plateau / 2) else []


def _end_of_warm_up(curve: Curve, leak: Cell, counter: Counter) -> int:
    """Megabytes of warm-up would flatten the slope of a small leak, so its own plot starts after them."""
    if all(growth.counter != counter for growth in leak.growing):
        return 0
    row = bisect_left(curve.x, max(sane(leak.plateau_step) or 0, min(curve.x[-1], sane(leak.steps) or 0) / 10))
    if len(curve.x) - row < 4 or abs(curve.y[row] - curve.y[0]) <= abs(curve.y[-1] - curve.y[row]):
        return 0
    return curve.x[row]


def _pile(trace: Trace, freed: Callable[[Burst], int]) -> Curve:
    """The most that piled up within so many steps. A burst in which the engine caught up shows less."""
    bursts = sorted(trace.bursts, key=lambda burst: burst.steps)
    return _curve([0, *(burst.steps for burst in bursts)], list(accumulate(map(freed, bursts), max, initial=0)))


def _curve(steps: list[int], values: list[int]) -> Curve:
    """Empty if no run could have given these numbers."""
    x, y = steps[: len(values)], values[: len(steps)]
    if x and x == sorted(x) and x[0] >= 0 and max(x[-1], max(y), -min(y)) < LARGEST_NUMBER:
        return Curve(x, y)
    return Curve([], [])


def _beside(theirs: Curve, own: Curve) -> Curve:
    return _between(theirs, own.x[0], own.x[-1]) if own.x else own


def _between(curve: Curve, first: int, last: int) -> Curve:
    """Cut at both ends, between two samples if need be."""
    start, end = bisect_left(curve.x, first), bisect_right(curve.x, last)
    x, y = curve.x[start:end], curve.y[start:end]
    if 0 < start < len(curve.x) and curve.x[start] > first:
        x, y = [first, *x], [_value_at(curve, first, start), *y]
    if 0 < end < len(curve.x) and curve.x[end - 1] < last:
        x, y = [*x, last], [*y, _value_at(curve, last, end)]
    return Curve(x, y)


def _value_at(curve: Curve, step: int, next_row: int) -> int:
    (x0, x1), (y0, y1) = curve.x[next_row - 1 : next_row + 1], curve.y[next_row - 1 : next_row + 1]
    return y0 + (y1 - y0) * (step - x0) // (x1 - x0)


def _growth(curve: Curve) -> Curve:
    return Curve(curve.x, [value - curve.y[0] for value in curve.y])
