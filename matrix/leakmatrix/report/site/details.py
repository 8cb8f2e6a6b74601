"""What a release's page shows of each of its cells."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass

from leakmatrix.analysis.history import GRAVITY, History
from leakmatrix.analysis.rates import are_far_apart, magnitude, per_unit, unit
from leakmatrix.analysis.rows import Row
from leakmatrix.environment.interfaces import Origin
from leakmatrix.report.site.charts import NAMES, charts_of
from leakmatrix.report.site.plot import Chart
from leakmatrix.report.site.remedies import advice_for, lines_to_paste
from leakmatrix.report.site.spool import Spool
from leakmatrix.results.cell import Cell
from leakmatrix.samples import COUNTS
from leakmatrix.text import one_line, sane, size
from leakmatrix.units import duration, number
from leakmatrix.verdict.judgement import Verdict

EVIDENCE = {
    "lost": "Lost: nothing points to the memory any more",
    "held": "Held by {}",
    "trend": "Trend: it kept growing, and a larger cache would look the same",
}
_DRIVER_SCOPES = {"process": "For this process alone", "device": "For the whole device, other tenants included"}


@dataclass(frozen=True)
class Detail:
    row: Row
    cell: Cell
    neighbour: Row | None
    charts: list[Chart]
    facts: list[tuple[str, str]]
    environment: int  # its place in the page's list of environments
    source_page: str

    @property
    def plainly(self) -> str:
        if self.row.is_control:
            return "This is not the release's fault."
        if self.row.verdict is Verdict.CLEAN:
            return "No leak was seen."
        if self.row.look is Verdict.GROWING:
            return "It kept growing, but this is not proved to be a leak."
        if self.row.predates_loop:
            return "This is not a leak, and the loop did not cause it: the allocator held this before the first step."
        return "This is not a leak." if self.row.verdict.is_leak_free else ""

    @property
    def advice(self) -> str:
        return advice_for(self.row, self.cell)

    @property
    def why_rates_differ(self) -> str:
        """Empty if the profiler's rate is near the cell's."""
        own, theirs = self.row.bytes_per_step, self.cell.explanation and self.cell.explanation.bytes_per_step
        if not own or not theirs or not are_far_apart(own, theirs):
            return ""
        if theirs < own:
            return f"The cell's rate is {size(own)}: the profiler could not follow the rest."
        return f"That counts all that was asked for. The cell's {size(own)} counts only the pages that came into use."

    @property
    def lines_to_paste(self) -> list[str]:
        return lines_to_paste(self.row, self.cell)

    @property
    def has_own_advice(self) -> bool:
        """More than to change release."""
        return bool(self.row.holder or self.lines_to_paste)


def neighbours_of(histories: Iterable[History]) -> dict[str, Row]:
    """The cell to plot beside each: for a leak its fix, and otherwise a release beside it, a leaking one if any."""
    neighbours = {}
    for history in histories:
        without = {point: span.first_fixed or span.last_clean for span in history.ranges for point in span.bad}
        answered = [point for point in history.points if point.row.verdict.is_answer]
        for index, point in enumerate(answered):
            sides = [without.get(point), *answered[max(0, index - 1) : index], *answered[index + 1 : index + 2]]
            for row in point.rows:
                if alike := [side.row for side in sides if side and side.row.probe_hash == row.probe_hash]:
                    free = row.verdict.is_leak_free
                    neighbours[row.page] = min(alike, key=lambda side: side.verdict.is_leak_free == free)
    return neighbours


def details_of(rows: Iterable[Row], neighbours: Mapping[str, Row], spool: Spool) -> tuple[list[Detail], list[Origin]]:
    """The cells, gravest and largest first, and the environments that they share."""
    details = []
    environments: list[Origin] = []
    for row in sorted(rows, key=lambda row: (row.is_control, GRAVITY[row.look], -magnitude(row))):
        cell, neighbour = spool.cell(row), neighbours.get(row.page)
        if cell.environment not in environments:
            environments.append(cell.environment)
        charts = charts_of(cell, spool.cell(neighbour) if neighbour else None)
        facts = list(_facts(row, cell))
        neighbour = neighbour if any(len(chart.neighbour.x) > 1 for chart in charts) else None
        environment = environments.index(cell.environment)
        details.append(Detail(row, cell, neighbour, charts, facts, environment, spool.source_page(row)))
    return details, environments


def _facts(row: Row, cell: Cell) -> Iterator[tuple[str, str]]:
    step = "hour" if row.is_by_time else "step"

    def amount(per_step: float | None) -> str:
        return size(per_step and per_unit(row, per_step))

    if row.bytes_per_step:
        yield "Rate", f"{amount(row.bytes_per_step)} per {unit(row)}"
    if row.evidence:
        yield "Evidence", EVIDENCE[row.evidence].format(row.holder or "an object")
    if row.bytes_per_step and row.bytes_per_step_low is not None:
        yield "Interval", f"{amount(row.bytes_per_step_low)} to {amount(row.bytes_per_step_high)} per {step}"
    for growth in cell.growing:
        if growth.counter in COUNTS:
            counts = (per_unit(row, sane(value) or 0) for value in (growth.per_step, growth.low, growth.high))
            rate, low, high = map(number, counts)
            yield NAMES[growth.counter], f"{rate} per {step} ({low} to {high})"
    if cell.bytes_per_hour and row.bytes_per_step and not row.is_by_time:
        yield "At this pace", f"{size(cell.bytes_per_hour)} an hour"
    if row.floor_bytes_per_step is not None:
        yield "Floor", f"{amount(row.floor_bytes_per_step)} per {step}: a smaller leak would not show"
    if row.plateau_bytes:
        by = None if row.is_by_time else sane(cell.plateau_step)
        yield "Plateau", size(row.plateau_bytes) + (f", by step {by:,.0f}" if by else "")
    if row.verdict is Verdict.BOUNDED and cell.samples.traces and len(cell.samples.traces[0].detailed) > 1:
        (start, before), *_, (end, after) = sorted(cell.samples.traces[0].detailed.items())
        grown = [f"{name.upper()} {size(after[name] - before[name])}" for name in sorted(before.keys() & after.keys())]
        yield "Resident growth", f"{', '.join(grown)}, from step {start:,} to {end:,}"
    if row.place and row.device != "cpu":
        yield "Place", row.place
    if cell.samples.driver_scope:
        yield "Driver's figure", _DRIVER_SCOPES[cell.samples.driver_scope]
    if row.steps and row.is_by_time:
        yield "Watched for", duration(row.steps / 1000)
    elif row.steps:
        seconds = sane(cell.seconds)
        yield "Measured over", f"{row.steps:,} steps" + (f", in {duration(seconds)}" if seconds else "")
    if cell.requirements or cell.variables:
        yield "With", one_line(", ".join([*cell.requirements, *cell.variables]), 1000)
    machine = cell.machine
    parts = (machine.processor, f"{machine.cores} cores", size(machine.memory), machine.gpu, machine.system)
    yield "Machine", one_line(f"{', '.join(filter(None, parts))} {machine.architecture} ({machine.id})", 400)
    yield "Date", f"{row.date}, leakmatrix {one_line(cell.tool)}"
