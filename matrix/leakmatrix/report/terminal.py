"""The matrix as text. It ends every run, so it does without pandas, whose import can take seconds."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from leakmatrix.analysis.overview import Overview
from leakmatrix.analysis.rates import figure
from leakmatrix.analysis.releases import MeasuredRelease
from leakmatrix.analysis.rows import Row, grouped
from leakmatrix.analysis.statements import needs_action, title
from leakmatrix.report.grid import cell_text, header_text, label_text, lines_of
from leakmatrix.results.cell import Cell
from leakmatrix.text import one_line, plural
from leakmatrix.verdict.judgement import Verdict

STYLES = {
    Verdict.LEAK: "bold red",
    Verdict.GROWING: "red",
    Verdict.BACKLOG: "yellow",
    Verdict.DEFERRED: "yellow",
    Verdict.RETAINED: "yellow",
    Verdict.BOUNDED: "cyan",
    Verdict.CLEAN: "green",
    Verdict.INCONCLUSIVE: "magenta",
    Verdict.UNAVAILABLE: "dim",
    Verdict.ERROR: "bold magenta",
}
LABEL_WIDTH = 32
GUTTER = 2
MOST_NOTES = 20


def print_matrix(cells: Sequence[Cell]) -> None:
    overview = Overview(cells)
    console = Console(markup=False, emoji=False, highlight=False)
    for releases in grouped(overview.releases, lambda release: release.package).values():
        for band in _fitting(releases, console.width):
            console.print(_table(band))
            console.print()
    for sentence in overview.sentences or [_nothing_found(overview.rows)]:
        # The terminal wraps it, so that a pipe gets one finding on each line.
        console.print(Text(sentence), soft_wrap=True)
    for note in _notes(overview.rows):
        console.print(note, soft_wrap=True)


def _fitting(releases: list[MeasuredRelease], width: int) -> Iterator[list[MeasuredRelease]]:
    """As many releases at a time as fit beside the probes' names."""
    rows = [row for release in releases for row in release.rows]
    labels = [releases[0].package, *(row.tagged_variant for row in rows)]
    labels += [row.probe if row.device == "cpu" else f"{row.probe} ({row.device})" for row in rows]
    room = width - min(max(map(len, labels)), LABEL_WIDTH)
    band: list[MeasuredRelease] = []
    used = 0
    for release in releases:
        words = [*header_text(release).split("\n"), *(f"(py {python})" for python in release.pythons)]
        words += [word for row in release.rows for word in (row.look, figure(row))]
        words += ["(on purpose)" for row in release.rows if row.is_control]
        words += [word for row in release.rows if row.source_tag for word in f"({row.tagged_variant})".split()]
        needed = max(map(len, words)) + GUTTER
        if band and used + needed > room:
            yield band
            band, used = [], 0
        band.append(release)
        used += needed
    yield band


def _table(releases: Sequence[MeasuredRelease]) -> Table:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 1, 0, 0))
    lines = lines_of(releases)
    shared = lines[0].variant if len(lines) > 1 and len({line.variant for line in lines}) == 1 else ""
    table.add_column(Text(f"{releases[0].package}\n{shared}".strip()), overflow="fold", max_width=LABEL_WIDTH)
    for release in releases:
        table.add_column(Text(header_text(release)), overflow="fold")
    for line in lines:
        values = {
            slot.release: Text("\n").join(Text(cell_text(row, slot, line), _style(row)) for row in slot.shown)
            for slot in line.slots
        }
        table.add_row(Text(label_text(replace(line, variant="") if shared else line)), *map(values.get, releases))
    return table


def _style(row: Row) -> str:
    return "" if row.is_control else STYLES[row.look]


def _nothing_found(rows: list[Row]) -> str:
    answered = sum(row.verdict.is_answer for row in rows)
    but = ", but for those that a probe causes on purpose" * any(row.is_control for row in rows)
    return f"No leak in the {plural(answered, 'cell')} with an answer{but}." if answered else "No cell has an answer."


def _notes(rows: list[Row]) -> Iterator[Text]:
    """Cells that need action or have no answer. Those with the same advice are told once."""
    noted = (row for row in rows if needs_action(row) or (row.applies and not row.verdict.is_answer))
    groups = grouped(noted, lambda row: (row.verdict, row.advice, row.probe if row.verdict.is_answer else row.reason))
    for first, *others in list(groups.values())[:MOST_NOTES]:
        more = f" (and {plural(len(others), 'more cell')})" if others else ""
        yield Text.assemble("\n", (first.verdict, STYLES[first.verdict]), f": {title(first)}{more}")
        for text in filter(None, (first.reason, first.advice)):
            yield Text(f"  {one_line(text, 400)}")
    if len(groups) > MOST_NOTES:
        yield Text(f"\nThe report has {len(groups) - MOST_NOTES} more like these.")
