"""Searches one package's releases, confirms each boundary, and finds who is to blame for it."""

from collections.abc import Iterable

from msgspec.structs import replace
from packaging.specifiers import SpecifierSet

from leakmatrix.bisect import search
from leakmatrix.bisect.blame import PYTHON, blame
from leakmatrix.bisect.measurer import Measurer, allowing_own_growth
from leakmatrix.bisect.outcome import Outcome, summarise
from leakmatrix.catalogue.frameworks import INTERPRETERS, find_package
from leakmatrix.catalogue.names import find_release, requirement_pin
from leakmatrix.catalogue.requirements import overridden
from leakmatrix.catalogue.targets import parse_target
from leakmatrix.errors import UsageError
from leakmatrix.plan.cells import PlannedCell, Request
from leakmatrix.plan.planner import plan
from leakmatrix.plan.request import places
from leakmatrix.results.cell import Cell
from leakmatrix.running.cells import stored_name
from leakmatrix.verdict.witness import is_too_coarse


class ReleaseSearch:
    def __init__(self, request: Request, measurer: Measurer) -> None:
        self._request, self._measurer = request, measurer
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

    def run(self, bad: str | None, limit: int, stored: Iterable[Cell] = ()) -> Outcome:
        """A release that leaked in a `stored` cell is measured too, so that the line to paste cannot admit it."""
        releases, asked = self._releases, self._request.handling.allow
        starts = [releases.index(find_release(releases[0].package, bad, releases))] if bad else []
        leaked = self._leaked_before(stored)
        known = self._search({}, starts, limit=0)
        while request := allowing_own_growth(self._request, known.values()):
            self._request, self._plan = request, plan(request)
            known = self._search({}, starts, limit=0)
        known = self._search(known, starts, limit)
        while unseen := [place for place in leaked if place not in known and _seems_clean(place, known)]:
            known = self._search(known, unseen[:1], limit)
        known = dict(zip(known, self._measurer.runner.settle_missing_apis(list(known.values())), strict=True))
        own_names = {requirement_pin(release)[0] for release in releases}
        if find_package(releases[0].package) in INTERPRETERS:
            own_names.add(PYTHON)
        blames = {(low, high): blame(known[low], known[high], own_names, self._retest) for low, high in _changes(known)}
        outcome = summarise(releases, known, blames, self._asked_versions())
        return replace(outcome, allowed=self._request.handling.allow[len(asked) :])

    def _search(self, known: dict[int, Cell], starts: list[int], limit: int) -> dict[int, Cell]:
        """Goes on until both sides of each boundary have stood a longer look, and a second process."""
        # Those that cannot run here cost nothing, and the search should not spend its picks on them.
        free = [place for place, each in enumerate(self._plan) if self._measurer.executor.obstacle(each)]
        known = known or {place: self._measurer.cell(self._plan[place]) for place in free}
        while True:
            place = search.next_place(len(self._plan), _answers(known), len(known) - len(free), limit, starts)
            if place is not None:
                known[place] = self._measurer.cell(self._plan[place])
                continue
            pairs = [pair for ends in _changes(known) for pair in (ends, ends[::-1])]
            if weak := next((pair for pair in pairs if is_too_coarse(known[pair[0]], known[pair[1]])), None):
                known[weak[0]] = self._measurer.against(self._plan[weak[0]], known[weak[0]], known[weak[1]])
                continue
            sides = {side for side, _ in pairs}
            known |= {side: self._measurer.confirmed(self._plan[side], known[side]) for side in sides}
            if all(known[side].verdict.is_answer for side in sides):
                return known

    def _leaked_before(self, stored: Iterable[Cell]) -> list[int]:
        first = self._plan[0]
        same = (first.release.package, stored_name(first), first.device)
        cells = (cell for cell in stored if (cell.package, cell.probe, cell.device) == same)
        versions = {cell.version for cell in cells if cell.verdict.keeps_growing}
        return [place for place, release in enumerate(self._releases) if release.version in versions]

    def _asked_versions(self) -> SpecifierSet:
        (target,) = self._request.targets
        return SpecifierSet() if target.endswith(".whl") else parse_target(target).versions

    def planned(self, cell: Cell) -> PlannedCell:
        return next(planned for planned in self._plan if planned.release.version == cell.version)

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
        return self._measurer.cell(plan(request)[0])


def _answers(known: dict[int, Cell]) -> search.Known:
    return {place: search.Answer.of(cell) for place, cell in known.items()}


def _changes(known: dict[int, Cell]) -> list[tuple[int, int]]:
    return list(search.changes(_answers(known)))


def _seems_clean(place: int, known: dict[int, Cell]) -> bool:
    """Whether the nearest older answer is leak-free. Any boundary after that one has been narrowed already."""
    older = [each for each, cell in known.items() if each < place and cell.verdict.is_answer]
    return bool(older) and known[max(older)].verdict.is_leak_free
