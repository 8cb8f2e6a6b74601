"""What a hunt found, as text for a terminal or for an upstream tracker."""

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from leakmatrix.analysis.rates import loss
from leakmatrix.analysis.rows import newest_rows
from leakmatrix.hunt.commands import shareable_command
from leakmatrix.hunt.findings import Discovery
from leakmatrix.hunt.gate import Comparison, Gate
from leakmatrix.hunt.hunter import Hunter
from leakmatrix.plan.cells import PlannedCell
from leakmatrix.report.bug_report import bug_report
from leakmatrix.results.cell import Cell
from leakmatrix.text import listing, one_line, plural
from leakmatrix.verdict.judgement import Verdict

MOST_LISTED, MOST_FRAMES, LONGEST_ID = 8, 4, 100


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


def summarise(hunter: Hunter) -> Iterator[str]:
    yield from _screening(hunter)
    suspects = {cell.probe for cell in hunter.cells}
    leaking = {cell.probe for cell in hunter.cells if cell.verdict.keeps_growing}
    if suspects:
        yield f"Judged {plural(len(suspects), 'suspect')}, of which {len(leaking):,} kept growing."
    elif hunter.screened:
        yield "None of them kept growing."
    yield from (f"   {cell.probe}: {cell.verdict}. {one_line(cell.reason)}" for cell in hunter.open_questions)
    if hunter.unjudged:
        yield f"Not judged: {plural(len(hunter.unjudged), 'more suspect')} like those. To judge them, raise --limit."
    if hunter.blindness and not leaking:
        yield f"No answer: {hunter.blindness}"


def _screening(hunter: Hunter) -> Iterator[str]:
    skipped = list(hunter.skipped(for_terminal=True))
    kinds = Counter(each.kind for each in skipped)
    counts = ", ".join(f"{count:,} {kind}" for kind, count in kinds.most_common())
    line = f"Screened {plural(hunter.screened, 'test')}" + (
        f", and skipped {len(skipped):,}: {counts}." if skipped else "."
    )
    share = hunter.unscreened_share
    yield line + f" {share:.1%} of the tests that run could not be screened." * bool(share)
    notable = sorted((each for each in skipped if each.kind != "skipped"), key=lambda each: kinds[each.kind])
    yield from (f"   {one_line(each.probe, LONGEST_ID)}: {one_line(each.reason)}" for each in notable[:MOST_LISTED])
    if len(notable) > MOST_LISTED:
        yield "   --json lists them all."


def describe_change(gate: Gate) -> Iterator[str]:
    """What `--base` found. The last line is the answer."""
    for each in gate.of_kind("new"):
        yield f"New: {each.new.probe} {_growth(each.new)}"
        yield from (f"   {line}" for line in (_on_the_base(each), *each.blame, *each.commands))
        yield ""
    for each in gate.of_kind("inherited"):
        yield f"Old: {each.new.probe} {_growth(each.new)} {_on_the_base(each)}"
    for each in gate.of_kind("undecided"):
        here = _growth(each.new) if each.new.verdict.is_answer else f"got no answer: {one_line(each.new.reason)}"
        yield f"Undecided: {each.new.probe} {here} {_on_the_base(each) * each.new.verdict.is_answer}".rstrip()
    compared = [each.new for each in gate.comparisons]
    for cell in gate.head.cells:
        if not cell.verdict.is_answer and cell not in compared:
            yield f"Old: {cell.probe} got no answer, and grows as fast on the base."
        for finding in (each for each in cell.findings if each.verdict is Verdict.CLEAN and each.holder):
            yield f"Accepted: {cell.probe} adds to {finding.holder}."
    yield from _screening(gate.head)
    if unjudged := len(gate.head.unjudged):
        yield f"Not judged: {plural(unjudged, 'more suspect')}, with {gate.unjudged_but_old:,} as on the base."
    if new := gate.of_kind("new"):
        yield f"This change brings growth in {plural(len(new), 'test')}."
    else:
        yield f"No answer: {gate.blindness}" if gate.blindness else "This change brings no leak that its tests show."


def _growth(cell: Cell) -> str:
    amount = loss(newest_rows([cell])).partition(" per ")[0]
    verb = "leaks" if cell.verdict is Verdict.LEAK else "grows by"
    return f"{verb} {amount} per run" + (f", held by {cell.holder}." if cell.holder else f" ({cell.evidence}).")


def _on_the_base(comparison: Comparison) -> str:
    if not (old := comparison.old):
        return "The base has no such test." if comparison.kind == "new" else "The base could not be measured."
    if old.verdict.keeps_growing:
        return f"On the base it {_growth(old)}"
    return f"On the base it is {old.verdict}." + f" {one_line(old.reason)}" * (not old.verdict.is_answer)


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
