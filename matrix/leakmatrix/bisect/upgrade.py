"""Searches between two pin files: both ends, the changes between them, the first bad release, and the fix."""

from pathlib import Path

from msgspec.structs import replace

from leakmatrix.bisect.blame import PYTHON
from leakmatrix.bisect.causes import Cause, Search
from leakmatrix.bisect.changes import Changes, Names, Side, Versions, changes_between
from leakmatrix.bisect.first_bad import Narrowed, narrow
from leakmatrix.bisect.measurer import Measurer, allowing_own_growth
from leakmatrix.bisect.mixes import Mixes, plan_ends
from leakmatrix.bisect.outcome import CulpritPin, LeakCause, Outcome
from leakmatrix.bisect.search import Answer
from leakmatrix.catalogue.spelling import fold
from leakmatrix.environment.repairs import repaired
from leakmatrix.environment.solving.metadata import installed_from_pypi
from leakmatrix.plan.cells import PlannedCell, Request
from leakmatrix.plan.choose_python import runs_on
from leakmatrix.plan.pinned import BaseEnvironment
from leakmatrix.plan.pypi import pypi_releases
from leakmatrix.results.cell import Cell
from leakmatrix.results.redaction import code_files
from leakmatrix.running.display import say
from leakmatrix.text import listing, plural

MOST_NAMES = 6


class Upgrade:
    def __init__(self, request: Request, good: Path, bad: Path, out: Path, measurer: Measurer) -> None:
        self._request, self._good, self._bad, self._out, self._measurer = request, good, bad, out, measurer
        (self._old_base, self.old), (self._new_base, self.new) = plan_ends(request, good, bad)

    def run(self) -> Outcome:
        """Its first cell is the new file's, and its second the old file's."""
        asked = self._request.handling.allow
        ends = self._ends()
        while request := allowing_own_growth(self._request, ends):
            self._request = request
            (_, self.old), (_, self.new) = plan_ends(request, self._good, self._bad)
            ends = self._ends()
        return replace(self._between(*ends), allowed=self._request.handling.allow[len(asked) :])

    def _ends(self) -> list[Cell]:
        """The old file is measured only if the new one leaks."""
        new_cell = self._measurer.cell(self.new)
        if new_cell.verdict.is_leak_free:
            new_cell = self._measurer.confirmed(self.new, new_cell)
        if not new_cell.verdict.keeps_growing:
            return [new_cell]
        return [new_cell, self._measurer.against(self.old, self._measurer.cell(self.old), new_cell)]

    def _between(self, new_cell: Cell, old_cell: Cell | None = None) -> Outcome:
        if not old_cell:
            return Outcome(cells=[new_cell], status="bad does not leak" if new_cell.verdict.is_answer else "no answer")
        ends = [new_cell, old_cell]
        if not old_cell.verdict.is_leak_free:
            return Outcome(cells=ends, status="good leaks" if old_cell.verdict.is_answer else "no answer")
        old, new = _side(self._old_base, self.old, old_cell), _side(self._new_base, self.new, new_cell)
        changes = changes_between(old, new, _runs_on)
        if not changes.names:
            return Outcome(cells=ends, status="no fix")
        self._mixes = Mixes(self._request, self.new.probe, self._out / "pins", self._measurer, new_cell)
        self._mixes.add(new.versions, self.new, new_cell)
        self._mixes.add(old.versions, self.old, old_cell)
        say(f"{plural(len(changes.names), 'change')} between the two files.")
        return self._search(old, new, changes, fold("".join(code_files(self.new.probe).values())))

    def _search(self, old: Side, new: Side, changes: Changes, probe_text: str) -> Outcome:
        def mix(names: Names) -> tuple[Versions, str]:
            versions = {name: each for name, each in old.versions.items() if name not in names}
            versions |= {name: each for name, each in new.versions.items() if name in names}
            if 2 * len(names) > len(changes.names):
                return versions, f"{self._bad.name} with the old {listing(sorted(changes.names - names), MOST_NAMES)}"
            return versions, f"{self._good.name} with the new {listing(sorted(names), MOST_NAMES)}"

        def suspicion(name: str) -> int:
            return 2 * (name in probe_text) + (name in new.installed and new.installed[name].is_compiled)

        causes, undone = Search(
            changes,
            leaks=lambda names: Answer.of(self._mixes.cell(*mix(names))).grows,
            is_leak_free=lambda names: self._mixes.is_fix(*mix(names)),
            suspicion=suspicion,
        ).run()
        narrowed: dict[Names, list[Narrowed]] = {}
        for cause in causes:
            leaking = mix(changes.with_needs(cause.groups))[0]
            for group in set(cause.groups) - narrowed.keys():
                narrowed[group] = narrow(group, old.versions, new.versions, leaking, self._mixes)
        fix: dict[str, str | None] = {}
        if undone:
            near = {group: each[0] for group, each in narrowed.items() if group <= undone and not each[0].is_withdrawn}
            fixed = self._smallest(new.versions, mix(changes.names - undone)[0], near)
            fix = {
                name: fixed.get(name)
                for name in sorted(fixed | new.versions)
                if fixed.get(name) != new.versions.get(name)
            }
        found = sorted((each for group in narrowed.values() for each in group), key=lambda each: each.package)
        differences = {name: (old.versions.get(name), new.versions.get(name)) for name in sorted(changes.names)}
        return Outcome(
            cells=self._mixes.cells,
            requirements=[f"{name}=={version}" for name, version in fix.items() if version and name != PYTHON],
            status="found" if undone else "no fix",
            culprits=[_culprit(each, *differences[each.package]) for each in found],
            causes=[_cause(cause, narrowed) for cause in causes],
            changes=differences,
            fix=fix,
        )

    def _smallest(self, new: Versions, undone: Versions, culprits: dict[Names, Narrowed]) -> Versions:
        """The last good release is a smaller step back than the old pin, and may need no other package to follow."""
        moved = frozenset().union(*culprits)
        last_good = {name: version for each in culprits.values() for name, version in each.before.items()}
        if all(last_good.get(name) == undone.get(name) for name in moved):
            return undone
        label = (
            f"{self._bad.name} with {listing([f'{name} {version}' for name, version in last_good.items()], MOST_NAMES)}"
        )
        for rest in (new, undone):
            versions = {name: version for name, version in rest.items() if name not in moved} | last_good
            if self._mixes.is_fix(versions, label):
                return versions
        return undone


def _runs_on(name: str, version: str, python: str) -> bool:
    return all(runs_on(each, python) for each in pypi_releases(name) if each.version == version)


def _side(base: BaseEnvironment, planned: PlannedCell, cell: Cell) -> Side:
    recipe = planned.source.recipe
    assert recipe  # it was measured
    installed = installed_from_pypi(repaired(recipe, planned.probe.sha256), lambda _: None)
    # By its patch release, so that the search can look between two.
    return Side(cell.python_version, installed, {pin.name: pin.extras for pin in base.pins_on(recipe.python)})


def _culprit(narrowed: Narrowed, good: str | None, bad: str | None) -> CulpritPin:
    return CulpritPin(package=narrowed.package, good=good, bad=bad, first_bad=narrowed.first_bad)


def _cause(cause: Cause, narrowed: dict[Names, list[Narrowed]]) -> LeakCause:
    found = sorted((each for group in cause.groups for each in narrowed[group]), key=lambda each: each.package)
    several = LeakCause(
        packages=tuple(each.package for each in found),
        kind="combination" if cause.is_minimal else "unseparated",
        hidden={each.package: each.hidden for each in found if each.hidden},
    )
    return several if len(cause.groups) > 1 else replace(several, kind="together" if len(found) > 1 else "alone")
