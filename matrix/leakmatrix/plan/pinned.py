"""A pin file as the base of an environment: which Pythons suit it, and the recipes that start from it."""

import datetime
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property

from msgspec.structs import replace
from packaging.version import InvalidVersion, Version

from leakmatrix.catalogue.python_names import minor, series
from leakmatrix.catalogue.pythons import PYTHONS, satisfies
from leakmatrix.catalogue.requirements import folders, normalise, overridden, packages, parse_requirement
from leakmatrix.catalogue.specs import Probe, Recipe, Release
from leakmatrix.errors import UsageError
from leakmatrix.plan.cells import PlannedCell, Request
from leakmatrix.plan.choose_python import OLDEST_PREFERRED, WHEELS_LAG, runs_on
from leakmatrix.plan.listing import IndexRelease
from leakmatrix.plan.mismatch import probe_mismatch
from leakmatrix.plan.pins.pin_file import Pin, PinFile
from leakmatrix.plan.projects import is_project, requires_python, with_projects
from leakmatrix.plan.pypi import pypi_releases
from leakmatrix.text import digest, listing

# In place of a version, in the cells of a pin file with no target.
AS_PINNED = "pinned"
LISTINGS_AT_ONCE = 8
MOST_PATCHES = 30


class BaseEnvironment:
    def __init__(self, file: PinFile) -> None:
        self.file = file
        self._pins = [pin for pin in file.pins if pin.origin == "index"]

    def pins_on(self, python: str, for_tests: bool = False) -> list[Pin]:
        wanted = (pin for pin in self._pins if not pin.is_constraint and (for_tests or not pin.is_for_tests))
        return [pin for pin in wanted if pin.applies_on(python)]

    def pythons(self, without: str = "") -> list[str]:
        """Those that all its pins have builds for, oldest first, and none that came after the newest pin."""
        if self.file.python:
            return [self.file.python]
        possible = [python for python in self._allowed if not self._lacking(python, without)]
        possible = [python for python in possible if minor(python) >= minor(OLDEST_PREFERRED)] or possible
        of_its_time = [
            python for python in possible if not self.date or PYTHONS[series(python)] + WHEELS_LAG <= self.date
        ]
        return of_its_time or possible[:1]

    def suits(self, python: str) -> bool:
        return satisfies(python, self.file.requires_python) and not self._lacking(python)

    def best_python(self, requires_python: str = "") -> str:
        if fitting := [python for python in self.pythons() if satisfies(python, requires_python)]:
            return fitting[-1]
        allowed = [python for python in self._allowed if satisfies(python, requires_python)]
        nearest = min(reversed(allowed), key=lambda python: len(self._lacking(python)), default="")
        if nearest and not self._lacking(nearest, may_build=True):
            return nearest
        detail = (
            f"On {nearest}, there is no wheel for {listing(self._lacking(nearest, may_build=True))}. "
            if nearest
            else ""
        )
        raise UsageError(f"{self.file.path}: no Python suits all of its pins", f"{detail}Choose one with --python.")

    @cached_property
    def date(self) -> datetime.date | None:
        """That of its newest pin, if all are exact. What the file leaves out is taken as of that day."""
        wanted = {pin.name for pin in self._pins if not pin.is_constraint}
        if wanted - {pin.name for pin in self._pins if pin.version}:
            return None
        return max((release.date for release in self._releases.values() if release.date), default=None)

    def under(self, recipe: Recipe, given: Sequence[str], targets: Iterable[str] = ()) -> Recipe:
        """The target and --with replace the file's pins, which replace those of the catalogue and the probe."""
        winners = {*targets, *(parse_requirement(text).name for text in packages(given))}
        is_for_tests = any(parse_requirement(text).name == "pytest" for text in recipe.pypi)
        pins = [pin for pin in self.pins_on(recipe.python, is_for_tests) if pin.name not in winners]
        pinned = {pin.name for pin in pins}
        limits = [
            pin for pin in self._pins if (pin.is_constraint or pin.is_for_tests) and pin.applies_on(recipe.python)
        ]
        own = [pin for pin in self.file.pins if pin.folder and pin.applies_on(recipe.python)]
        left_out = [] if folders(given) else [pin.name for pin in own]
        recipe = replace(
            recipe,
            pypi=tuple(text for text in recipe.pypi if parse_requirement(text).name not in pinned),
            base=normalise(pin.requirement for pin in pins),
            constraints=normalise(
                pin.name + (f"=={pin.version}" if pin.version else pin.specifier)
                for pin in limits
                if pin.name not in winners
            ),
            as_of=max(recipe.as_of, self.date.isoformat()) if self.date else "",
            base_file=self.file.path.name,
            base_digest=digest(*sorted(pin.requirement for pin in self._pins))[:6],
            adjustments=(f"The project itself ({listing(left_out)}) was not installed.",) if left_out else (),
        )
        # A project may need these by name, and the index's package of that name is someone else's.
        beside = [self.file.path.absolute().parent / pin.folder for pin in own if pin.folder != "." and folders(given)]
        return with_projects(recipe, [*given, *map(str, filter(is_project, beside))])

    @cached_property
    def _allowed(self) -> list[str]:
        """A series, or its newest patch release that the file allows, as with ==3.12.6."""
        allowed = []
        for python in PYTHONS:
            names = [python, *(f"{python}.{patch}" for patch in reversed(range(MOST_PATCHES)))]
            allowed += [name for name in names if satisfies(name, self.file.requires_python)][:1]
        return allowed

    def _lacking(self, python: str, without: str = "", *, may_build: bool = False) -> list[str]:
        def is_usable(release: IndexRelease) -> bool:
            return runs_on(release, python) or (
                may_build and release.has_source and satisfies(python, release.requires_python)
            )

        pins = [pin for pin in self.pins_on(python) if pin.name != without and pin in self._releases]
        return [pin.requirement for pin in pins if not is_usable(self._releases[pin])]

    @cached_property
    def _releases(self) -> dict[Pin, IndexRelease]:
        exact = [pin for pin in self._pins if pin.version]
        with ThreadPoolExecutor(LISTINGS_AT_ONCE) as pool:
            found = dict(zip(exact, pool.map(self._release, exact), strict=True))
        for pin, release in found.items():
            if release is None and not pin.is_constraint:
                advice = "If it is on an index of your own, name that in PIP_EXTRA_INDEX_URL or UV_INDEX."
                raise UsageError(f"{pin.where}: the package index has no {pin.name} {pin.version}", advice)
        return {pin: release for pin, release in found.items() if release}

    def _release(self, pin: Pin) -> IndexRelease | None:
        try:
            wanted = Version(pin.version or "")
        except InvalidVersion:
            return None
        releases = pypi_releases(pin.name)
        return next((each for each in releases if Version(each.version) == wanted), None)


def pinned_cells(
    request: Request, probes: Sequence[Probe], pythons: Sequence[str], base: BaseEnvironment
) -> list[PlannedCell]:
    """With no target, the file itself is what is measured."""
    if not probes:
        raise UsageError(f"no probe or target was given for {base.file.path}", "Give --probe, or name a target.")
    if request.source == "conda":
        raise UsageError("the pins of -r come from PyPI", "--source conda applies to a target. Name one.")
    return [
        PlannedCell(
            release=Release(package=base.file.path.name, version=AS_PINNED),
            source=probe_mismatch(probe, device) or base.under(_bare(request, probe, python), request.requirements),
            proof=None,
            probe=probe,
            device=device,
            requirements=request.requirements,
            variables=request.variables,
            budget=request.budget or probe.budget,
        )
        for probe in probes
        for device in request.devices or probe.devices or ("cpu",)
        for python in pythons or [base.best_python(f"{probe.requires_python},{requires_python(request.requirements)}")]
    ]


def _bare(request: Request, probe: Probe, python: str) -> Recipe:
    pypi = overridden(probe.requirements, packages(request.requirements))
    return Recipe(name=f"pins-py{python}", python=python, pypi=pypi, subject="pins")
