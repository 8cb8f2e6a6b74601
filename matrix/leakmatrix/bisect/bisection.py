"""Runs a search: measures what it asks for, confirms each boundary, and finds who is to blame for it."""

from msgspec.structs import replace

from leakmatrix.bisect import search
from leakmatrix.bisect.blame import PYTHON, blame
from leakmatrix.bisect.outcome import Outcome, summarise
from leakmatrix.catalogue.frameworks import INTERPRETERS, find_package
from leakmatrix.catalogue.names import find_release, requirement_pin
from leakmatrix.catalogue.requirements import overridden
from leakmatrix.errors import UsageError
from leakmatrix.plan.model import PlannedCell, Request
from leakmatrix.plan.planner import plan
from leakmatrix.plan.request import places
from leakmatrix.results.model import Cell
from leakmatrix.running.executor import LocalExecutor
from leakmatrix.running.runner import Runner
from leakmatrix.verdict.model import Verdict
from leakmatrix.verdict.witness import is_too_coarse


class Bisection:
    def __init__(self, request: Request, executor: LocalExecutor, runner: Runner) -> None:
        self._request, self._executor, self._runner = request, executor, runner
        self._plan = plan(request)
        self._releases = [planned.release for planned in self._plan]
        if places(request)[1]:
            raise UsageError(
                "bisect installs each release, so it cannot use an existing interpreter", "Give --python X.Y."
            )
        if len(set(self._releases)) < len(self._releases):
            raise UsageError(
                "bisect searches one device and one Python at a time", "Give one --device and one --python."
            )

    def run(self, bad: str | None, limit: int) -> Outcome:
        releases = self._releases
        start = releases.index(find_release(releases[0].package, bad, releases)) if bad else None
        # Those that cannot run here cost nothing, and the search should not spend its picks on them.
        known = {place: self._measure(place) for place, each in enumerate(self._plan) if self._executor.obstacle(each)}
        free = len(known)
        while True:
            while (place := search.next_release(len(releases), known, len(known) - free, limit, start)) is not None:
                known[place] = self._measure(place)
            if self._discount_weak_sides(known):
                continue
            sides = {place for pair in search.changes(known) for place in pair}
            known |= {place: self._runner.confirmed(self._executor, self._plan[place], known[place]) for place in sides}
            if all(known[place].verdict.is_answer for place in sides):
                break
        known = dict(zip(known, self._runner.settle_missing_apis(list(known.values())), strict=True))
        own_names = {requirement_pin(release)[0] for release in releases}
        if find_package(releases[0].package) in INTERPRETERS:
            own_names.add(PYTHON)
        blames = {
            (low, high): blame(known[low], known[high], own_names, self._retest) for low, high in search.changes(known)
        }
        return summarise(releases, known, blames)

    def _discount_weak_sides(self, known: dict[int, Cell]) -> bool:
        """Whether anything changed. A release where the leak would not have shown cannot be its boundary."""
        for pair in search.changes(known):
            for place, other in (pair, pair[::-1]):
                if is_too_coarse(known[place], known[other]):
                    cell = self._runner.as_witness(self._executor, self._plan[place], known[place], known[other])
                    if is_too_coarse(cell, known[other]):
                        reason = f"{cell.reason} That cannot rule out the leak in {known[other].version}."
                        cell = replace(cell, verdict=Verdict.INCONCLUSIVE, reason=reason, bytes_per_step=None)
                    known[place] = cell
                    return True
        return False

    def planned(self, cell: Cell) -> PlannedCell:
        return next(planned for planned in self._plan if planned.release.version == cell.version)

    def _measure(self, place: int) -> Cell:
        return self._runner.cell(self._executor, self._plan[place])

    def _pythons_for(self, cell: Cell, python: str) -> tuple[str, ...]:
        """CPython as the target is its own Python, and a cell's `python` leaves out the patch that was asked for."""
        return () if find_package(cell.package) in INTERPRETERS else self._request.pythons or (python,)

    def _retest(self, cell: Cell, python: str, pins: tuple[str, ...]) -> Cell:
        request = replace(
            self._request,
            targets=(f"{cell.package}=={cell.version}",),
            pythons=self._pythons_for(cell, python),
            requirements=overridden(self._request.requirements, pins),
        )
        return self._runner.cell(self._executor, plan(request)[0])
