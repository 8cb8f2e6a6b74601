"""The environment for each pairing: its Python and its recipe, or why there is none."""

from collections import defaultdict
from collections.abc import Iterable
from functools import cache

from leakmatrix.catalogue.coverage import Pairing, applies, concerns
from leakmatrix.catalogue.frameworks import INTERPRETERS, Entry
from leakmatrix.catalogue.pythons import PYTHONS, closest, satisfies
from leakmatrix.catalogue.requirements import overridden, packages
from leakmatrix.catalogue.rules import build_of, proof_of, recipe_of
from leakmatrix.catalogue.specs import Device, Recipe
from leakmatrix.plan.cells import NoBuild, not_applicable_reason
from leakmatrix.plan.choose_python import runs_on, steadiest, suitable_pythons
from leakmatrix.plan.cpython import python_of
from leakmatrix.plan.mismatch import device_mismatch
from leakmatrix.plan.pinned import BaseEnvironment
from leakmatrix.plan.projects import requires_python, with_projects
from leakmatrix.plan.pypi import ARCHITECTURE
from leakmatrix.plan.releases import Indexes

# The catalogue's releases are known to have builds for this architecture; on another, the index is asked.
CATALOGUE_ARCHITECTURE = "x86_64"


class Sources:
    """Works each thing out once for a release, however many probes share it."""

    def __init__(
        self, pairings: Iterable[Pairing], requirements: tuple[str, ...], indexes: Indexes, base: BaseEnvironment | None
    ) -> None:
        self._base, self._given = base, requirements
        self._indexes, self._of_projects = indexes, requires_python(requirements)
        self._neighbours: defaultdict[str, dict[Entry, None]] = defaultdict(dict)
        for pairing in pairings:
            self._neighbours[pairing.entry.package.name][pairing.entry] = None
        self._requirements = cache(lambda declared: overridden(declared, packages(requirements)))
        self._build = cache(build_of)
        self._index_release = cache(indexes.index_release)
        self._recipe = cache(self._make_recipe)
        self._pythons = cache(self._choose_pythons)
        self.proof = cache(proof_of)

    def source(self, pairing: Pairing, device: Device, asked_python: str) -> Recipe | NoBuild:
        entry, probe = pairing.entry, pairing.probe
        if not applies(probe, entry):
            advice = "" if concerns(probe, entry.package) else "To try it anyway, copy it and delete its applies-to."
            return NoBuild(not_applicable_reason(probe), advice)
        if mismatch := device_mismatch(entry, probe, device):
            return mismatch
        if entry.package in INTERPRETERS:
            return self._recipe(entry, device, python_of(entry), self._requirements(probe.requirements))
        build = self._build(entry, device)
        if build.unavailable:
            return NoBuild(build.unavailable, build.advice)
        allowed = ",".join(filter(None, (probe.requires_python, self._of_projects)))
        python = asked_python or pairing.python or self._pythons(entry.package.name, device, allowed)[entry]
        is_known = self._is_known(entry, device) and (not asked_python or asked_python == build.python)
        if not python or not (
            is_known or self._has_no_index(entry) or runs_on(self._index_release(entry, device), python)
        ):
            fallback = self._indexes.fallback(entry) if python and not self._has_no_index(entry) else None
            if fallback and runs_on(self._index_release(fallback, device), python):
                return self._recipe(fallback, device, python, self._requirements(probe.requirements))
            return self._no_build(entry, device, python or allowed)
        return self._recipe(entry, device, python, self._requirements(probe.requirements))

    def _make_recipe(self, entry: Entry, device: Device, python: str, requirements: tuple[str, ...]) -> Recipe:
        recipe = recipe_of(entry, device, python, requirements)
        if not self._base:
            return with_projects(recipe, self._given)
        return self._base.under(recipe, self._given, [entry.package.name, self._build(entry, device).distribution])

    def _choose_pythons(self, package: str, device: Device, requires_python: str) -> dict[Entry, str]:
        entries = self._neighbours[package]
        return dict(
            zip(entries, steadiest([self._choices(each, device, requires_python) for each in entries]), strict=True)
        )

    def _choices(self, entry: Entry, device: Device, requires_python: str) -> frozenset[str]:
        build = self._build(entry, device)
        if build.unavailable:
            return frozenset()
        if self._base and not self._has_no_index(entry):
            index_release = self._index_release(entry, device)
            possible = (each for each in self._base.pythons(without=entry.package.name) if runs_on(index_release, each))
            if fitting := frozenset(each for each in possible if satisfies(each, requires_python)):
                return fitting
        if self._is_known(entry, device) or self._has_no_index(entry):
            return frozenset(filter(None, [closest(build.python, requires_python)]))
        index_release = self._index_release(entry, device)
        if build.python and satisfies(build.python, requires_python) and runs_on(index_release, build.python):
            return frozenset([build.python])
        return suitable_pythons(index_release, requires_python)

    def _is_known(self, entry: Entry, device: Device) -> bool:
        """The catalogue vouches for the builds that it keeps locks of."""
        is_locked = device in ("cpu", *entry.row.locks) or device not in entry.package.framework.devices
        return entry.listed and is_locked and ARCHITECTURE == CATALOGUE_ARCHITECTURE

    def _has_no_index(self, entry: Entry) -> bool:
        return entry.package.table.source == "maven" or bool(entry.row.archive)

    def _no_build(self, entry: Entry, device: Device, python: str) -> NoBuild:
        release = entry.wheel.name if entry.wheel else f"{entry.package.name} {entry.row.version}"
        if self._has_no_index(entry):
            return NoBuild(f"{release} has no build for Python {python}")
        others = [each for each in PYTHONS if runs_on(self._index_release(entry, device), each)]
        is_conda = entry.package.table.source == "conda"
        kind = f"{device.upper()} build" if is_conda or device in entry.row.locks or device == "cuda" else "build"
        where = " on conda-forge" * is_conda
        if others:
            return NoBuild(
                f"{release} has no {kind}{where} for Python {python}", f"It has builds for {', '.join(others)}."
            )
        advice = "Try --source pypi, or give its wheel file as the target." if is_conda else ""
        return NoBuild(f"{release} has no {kind}{where} for Linux on {ARCHITECTURE}", advice)
