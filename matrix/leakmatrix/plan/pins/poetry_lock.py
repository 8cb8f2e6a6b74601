"""poetry.lock. What applies is every group's packages, without those that only an extra needs."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec
from msgspec import Struct
from packaging.markers import Marker
from packaging.utils import canonicalize_name
from packaging.version import Version

from leakmatrix.catalogue.pythons import PYTHONS
from leakmatrix.catalogue.tables import read_toml
from leakmatrix.errors import UsageError
from leakmatrix.plan.index_address import bare_address
from leakmatrix.plan.pins.pin_file import ALWAYS, NEVER, TEST_GROUPS, Origin, Pin, PinFile, holds
from leakmatrix.plan.pins.poetry_project import PoetryProject, Table, dependencies, python_specifier
from leakmatrix.plan.pins.tables import checked, entries_as, newer_format

if TYPE_CHECKING:
    from poetry.core.packages.dependency import Dependency

NEWEST_MAJOR = 2
WITHOUT_MARKERS = ("1.0", "1.1", "2.0")  # the lock versions of Poetry 1.x
_ORIGINS: dict[str, Origin] = {"git": "git", "directory": "project", "file": "path", "url": "URL"}
_TEST_EXTRA = re.compile(rf'extra == "({"|".join(TEST_GROUPS)})"')


class _Package(Struct, eq=False):
    name: str
    version: str
    optional: bool = False
    groups: list[str] = []
    markers: str | dict[str, str] = ""  # for each group, where they differ
    source: dict[str, Any] = {}
    dependencies: Table = {}
    extras: dict[str, list[str]] = {}


def read(path: Path, table: dict[str, Any], text: str) -> PinFile:
    metadata = table["metadata"]
    if not isinstance(metadata, dict) or "content-hash" not in metadata:
        raise UsageError(
            f"{path}: cut off, or not Poetry's: [metadata] has no content-hash", "Run `poetry lock` again."
        )
    version = str(metadata.get("lock-version", "1.0"))
    if version.partition(".")[0] not in map(str, range(1, NEWEST_MAJOR + 1)):
        raise newer_format(path, "lock-version", version, f"up to {NEWEST_MAJOR}.x")
    pins = {each: checked(_pin(path, each)) for each in entries_as(path, table.get("package", []), _Package)}
    allowed = python_specifier(path, str(metadata.get("python-versions", "*")))
    file = PinFile(path=path, pins=tuple(pins.values()), requires_python=allowed)
    if version not in WITHOUT_MARKERS:
        return file
    if project := _project_of(path):
        return replace(file, pins=tuple(_Graph(path, pins, project).pins()))
    return replace(file, lacking="its pyproject.toml, since a lock of Poetry 1.x does not say which entries apply")


def _pin(path: Path, package: _Package) -> Pin:
    by_group = package.markers if isinstance(package.markers, dict) else None
    markers = [str(package.markers)] if by_group is None else [by_group.get(group, "") for group in package.groups]
    is_for_tests = package.optional and any(map(_TEST_EXTRA.search, markers))
    origin: Origin = _ORIGINS.get(str(package.source.get("type")), "index")
    url = str(package.source.get("url", ""))
    return Pin(
        name=canonicalize_name(package.name),
        version=package.version,
        where=str(path),
        markers=tuple(_TEST_EXTRA.sub(ALWAYS, each) if is_for_tests else each for each in markers if all(markers)),
        is_optional=package.optional and not is_for_tests,
        is_for_tests=is_for_tests,
        origin=origin,
        folder=os.path.normpath(url) if origin == "project" else "",
        index=bare_address(url) if origin == "index" else "",
    )


def _project_of(path: Path) -> PoetryProject | None:
    """A copy of an older lock may lie anywhere, so the current folder's is taken for it."""
    for file in filter(os.path.isfile, (path.with_name("pyproject.toml"), Path("pyproject.toml"))):
        if table := read_toml(file).get("tool", {}).get("poetry"):
            try:
                return msgspec.convert(table, PoetryProject)
            except msgspec.ValidationError as error:
                raise UsageError(f"{file}: {error}") from error
    return None


class _Graph:
    """Before lock version 2.1 a marker stands only beside each dependency, so they are followed from the project."""

    def __init__(self, path: Path, pins: dict[_Package, Pin], project: PoetryProject) -> None:
        self._pins, self._project = pins, project
        self._needs = {package: list(dependencies(path, package.dependencies)) for package in pins}
        self._named: defaultdict[str, list[_Package]] = defaultdict(list)
        for package, pin in pins.items():
            self._named[pin.name].append(package)
        direct = project.needs(path)
        needed = {need.name for needs in (direct, *self._needs.values()) for need in needs}
        # What nothing needs was a direct dependency when the lock was written.
        former: Table = {pin.name: "*" for pin in pins.values() if pin.name not in needed and not pin.is_optional}
        self._direct = [*direct, *dependencies(path, former)]

    def pins(self) -> Iterator[Pin]:
        usual = {python: self._installed(python, ()) for python in PYTHONS}
        has_test_extra = not self._project.extras.keys().isdisjoint(TEST_GROUPS)
        for_tests = {python: self._installed(python, TEST_GROUPS) - usual[python] for python in usual if has_test_extra}
        for package, pin in self._pins.items():
            found = [
                replace(pin, markers=markers, is_optional=False, is_for_tests=sets is for_tests)
                for sets in (usual, for_tests)
                if (markers := tuple(f'python_version == "{python}"' for python in sets if package in sets[python]))
            ]
            found = [replace(each, markers=()) if len(each.markers) == len(PYTHONS) else each for each in found]
            yield from found or [replace(pin, markers=() if pin.is_optional else (NEVER,))]

    def _installed(self, python: str, extras: tuple[str, ...]) -> set[_Package]:
        """Where a name has several entries, the choice can change with each constraint found, so it is walked again."""
        constraints: defaultdict[str, set[Dependency]] = defaultdict(set)
        while True:
            known, reached = sum(map(len, constraints.values())), set[tuple[_Package, str]]()
            pending = list(_applying(self._direct, self._project.extras, ("", *extras), python))
            for need in pending:
                if not (candidates := self._named.get(need.name)):
                    continue
                constraints[need.name].add(need)
                package = max(candidates, key=lambda each: _fit(each, constraints[need.name]))
                new = [extra for extra in ("", *need.extras) if (package, extra) not in reached]
                reached.update((package, extra) for extra in new)
                pending += _applying(self._needs[package], package.extras, tuple(new), python)
            if sum(map(len, constraints.values())) == known:
                return {package for package, _ in reached}


def _applying(
    needs: list["Dependency"], offered: dict[str, list[str]], extras: tuple[str, ...], python: str
) -> Iterator["Dependency"]:
    for extra in extras:
        lines = (line for name, lines in offered.items() if canonicalize_name(name) == extra for line in lines)
        named = {canonicalize_name(re.split(r"[^\w.-]", line)[0]) for line in lines}
        for need in (each for each in needs if (each.name in named if extra else not each.is_optional())):
            if need.marker.is_any() or (not need.marker.is_empty() and holds(Marker(str(need.marker)), python, extra)):
                yield need


def _fit(package: _Package, constraints: set["Dependency"]) -> tuple[int, Version]:
    from poetry.core.constraints.version import parse_constraint

    version = parse_constraint(package.version)
    return sum(need.constraint.allows_all(version) for need in constraints), Version(package.version)
