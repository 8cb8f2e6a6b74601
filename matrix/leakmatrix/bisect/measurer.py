"""What counts as an answer in a search, on any axis."""

from collections.abc import Iterable
from dataclasses import dataclass

from msgspec.structs import replace

from leakmatrix.plan.cells import PlannedCell, Request
from leakmatrix.results.cell import Cell
from leakmatrix.running.display import say
from leakmatrix.running.executor import LocalExecutor
from leakmatrix.running.runner import Runner
from leakmatrix.text import listing
from leakmatrix.verdict.judgement import Judgement, Verdict
from leakmatrix.verdict.witness import is_too_coarse


@dataclass(frozen=True)
class Measurer:
    executor: LocalExecutor
    runner: Runner

    def cell(self, planned: PlannedCell) -> Cell:
        return self.runner.cell(self.executor, planned)

    def confirmed(self, planned: PlannedCell, cell: Cell) -> Cell:
        return self.runner.confirmed(self.executor, planned, cell)

    def against(self, planned: PlannedCell, cell: Cell, leak: Cell) -> Cell:
        """A cell in which this leak would not have shown is measured for longer, or else has no answer."""
        cell = self.runner.as_witness(self.executor, planned, cell, leak)
        if not is_too_coarse(cell, leak):
            return cell
        reason = f"{cell.reason} That cannot rule out the growth in {leak.package} {leak.version}".rstrip() + "."
        advice = "Run it again with a larger --budget."
        return replace(cell, verdict=Verdict.INCONCLUSIVE, reason=reason, advice=advice, bytes_per_step=None)


def own_holders(cells: Iterable[Judgement]) -> set[str]:
    """The workload's own objects that grow, unless some answer shows that a release can end that growth.

    Not every cell need list one, since measuring stops at the first leak that is proved.
    """
    answers = [cell for cell in cells if cell.verdict.is_answer]
    if len(answers) < 2 or any(cell.verdict.is_leak_free for cell in answers):
        return set()
    growing = (finding for cell in answers for finding in cell.findings if finding.verdict.keeps_growing)
    return {each.holder.partition("[...]")[0] for each in growing if each.holder and each.kept_by == "workload"}


def allowing_own_growth(request: Request, cells: Iterable[Cell]) -> Request | None:
    """The request to start again with, if the workload's own growth hides what the releases do."""
    handling = request.handling
    if not (holders := sorted(own_holders(cells).difference(handling.allow))):
        return None
    say(f"The workload itself keeps growing in {listing(holders)}. Searching again, with that allowed.")
    return replace(request, handling=replace(handling, allow=(*handling.allow, *holders)))
