"""What a hunt found, as text for a terminal or for an upstream tracker."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from leakmatrix.analysis.rates import loss
from leakmatrix.analysis.rows import newest_rows
from leakmatrix.hunt.commands import shareable_command
from leakmatrix.hunt.model import Discovery, SkippedTest
from leakmatrix.plan.model import PlannedCell
from leakmatrix.report.bug_report import bug_report
from leakmatrix.results.model import Cell
from leakmatrix.text import listing, one_line, plural

MOST_LISTED, MOST_FRAMES = 8, 4


def describe(found: Sequence[Discovery], cells: Sequence[Cell]) -> Iterator[str]:
    for number, discovery in enumerate(found, 1):
        cell = _cell_of(discovery, cells)
        release = f"{cell.package} {listing(discovery.versions)}" if discovery.versions else "The code under test"
        whose = "The test itself" if discovery.kept_by == "test" else release
        amount = loss(newest_rows([cell])).partition(" per ")[0]
        yield f"{number}. {whose}: {amount} per run, {cell.evidence}"
        yield from _labelled("Held by", [discovery.holder] if discovery.holder else [], 1)
        yield from _labelled("Allocated", discovery.site, MOST_FRAMES)
        yield from _labelled("Tests", discovery.probes, MOST_LISTED)
        yield from (f"   {command}" for command in discovery.commands)
        yield ""


def summarise(
    screened: int, skipped: Sequence[SkippedTest], cells: Sequence[Cell], unjudged: Mapping[str, str]
) -> Iterator[str]:
    kinds = Counter(each.kind for each in skipped)
    counts = ", ".join(f"{count:,} {kind}" for kind, count in kinds.most_common())
    yield f"Screened {plural(screened, 'test')}" + (f", and skipped {len(skipped):,}: {counts}." if skipped else ".")
    notable = sorted((each for each in skipped if each.kind != "skipped"), key=lambda each: kinds[each.kind])
    yield from (f"   {each.probe}: {one_line(each.reason)}" for each in notable[:MOST_LISTED])
    if len(skipped) > len(notable[:MOST_LISTED]):
        yield "   --json lists them all, with the reasons."
    suspects = {cell.probe for cell in cells}
    leaking = {cell.probe for cell in cells if cell.verdict.keeps_growing}
    if suspects:
        yield f"Judged {plural(len(suspects), 'suspect')}, and found a leak in {len(leaking):,}."
    elif screened:
        yield "None of them kept growing."
    for cell in cells:
        if not cell.verdict.is_answer and cell.probe not in leaking:
            yield f"   {cell.probe}: {cell.verdict}. {one_line(cell.reason)}"
    if unjudged:
        yield f"Not judged: {plural(len(unjudged), 'more suspect')} like those. To judge them, raise --limit."


def upstream_report(
    found: Sequence[Discovery], cells: Sequence[Cell], planned: Sequence[PlannedCell], fetched: Path
) -> str:
    """What a test itself keeps is no bug of the library's, so it is left out."""
    reports = []
    for discovery in (each for each in found if each.kept_by == "library"):
        cell = _cell_of(discovery, cells)
        releases = [each for each in cells if (each.package, each.probe) == (cell.package, cell.probe)]
        others = [f"The same leak shows in {listing(discovery.probes[1:], MOST_LISTED)}."] * (len(discovery.probes) > 1)
        others += [f"It is allocated at {', called from '.join(discovery.site)}."] * bool(discovery.site)
        command = shareable_command(cell, planned[cells.index(cell)], fetched)
        reports.append(bug_report(cell, command=command, boundary=others, others=releases))
    return "\n---\n\n".join(reports) or "No leak was found in the library.\n"


def _cell_of(discovery: Discovery, cells: Sequence[Cell]) -> Cell:
    return next(cell for cell in cells if cell.key == discovery.cell)


def _labelled(label: str, values: Sequence[str], most: int) -> Iterator[str]:
    shown = [*values[:most], *[f"and {len(values) - most:,} more"] * (len(values) > most)]
    for place, value in enumerate(shown):
        yield f"   {'' if place else label + ':':<11}{value}"
