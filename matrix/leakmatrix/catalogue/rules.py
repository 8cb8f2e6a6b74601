"""Applies a framework's rules to one release, giving the recipe of its environment."""

import re
from collections.abc import Iterable
from functools import cache

from msgspec import structs
from packaging.specifiers import InvalidSpecifier, SpecifierSet

from leakmatrix.catalogue.frameworks import CPYTHON, INTERPRETERS, Build, Entry, Rule, find_package
from leakmatrix.catalogue.python_names import python_version
from leakmatrix.catalogue.requirements import parse_requirement
from leakmatrix.catalogue.specs import Device, Index, Proof, Recipe
from leakmatrix.catalogue.spelling import fold
from leakmatrix.errors import UsageError


def build_of(entry: Entry, device: Device = "cpu", python: str = "") -> Build:
    """The general rules in their order, then the release's own keys, then the device's rules."""
    rules = [rule for rule in entry.package.framework.rules if _holds(rule, entry, python)]
    general = [rule for rule in rules if rule.device is None]
    build = Build(python=entry.row.version if entry.package is CPYTHON else "")
    for layer in (*general, entry.row, *(rule for rule in rules if rule.device == device)):
        build = _overlay(build, layer)
    return build


def recipe_of(entry: Entry, device: Device, python: str, requirements: Iterable[str] = ()) -> Recipe:
    """A requirement on something that the rules already name replaces their pin, from the same source."""
    package = entry.package
    build = build_of(entry, device, python)
    conda, pypi = _by_name(build.conda, entry), _by_name(build.pypi, entry)
    added = set()
    for requirement in map(parse_requirement, requirements):
        if requirement.name == package.name:
            continue
        if requirement.name not in conda | pypi:
            added.add(requirement.name)
        if requirement.name in conda and not requirement.marker:
            conda[requirement.name] = f"{requirement.name} {requirement.specifier}".strip()
        else:
            pypi[requirement.name] = str(requirement)
    is_python = package in INTERPRETERS
    if not (entry.wheel or build.archive or is_python):
        if package.table.source == "conda":
            name = package.table.conda_name or package.name
            conda[name] = f"{name} =={entry.row.version} {build.conda_build}".strip()
        elif package.table.source == "pypi":
            name = build.distribution or package.name
            pypi[name] = f"{name}=={build.distribution_version or entry.row.version}"
    own_build = device != "cpu" and device in package.framework.devices
    words = [package.name, entry.row.version, *[device] * own_build, f"py{python}", *sorted(added)]
    return Recipe(
        name="-".join(words).replace(" ", "-"),
        python=python,
        conda=tuple(sorted(conda.values())),
        pypi=tuple(sorted(pypi.values())),
        pypi_without=tuple(name for name in build.pypi_without if name not in pypi),
        wheel_files=(str(entry.wheel),) if entry.wheel else (),
        maven=tuple(_filled(coordinate, entry) for coordinate in build.maven),
        archive=build.archive,
        as_of=entry.row.date.isoformat() if entry.row.date and not is_python else "",
        library_dirs=tuple(dict.fromkeys(build.library_dirs)),
        variables=tuple(sorted(build.variables.items())),
        unusual_source=_unusual_source(entry),
        subject="python" if is_python else "release",
    )


def proof_of(entry: Entry, device: Device) -> Proof | None:
    """None where the release has no Python metadata to read."""
    build = build_of(entry, device)
    if (
        build.archive
        or entry.package in INTERPRETERS
        or (entry.package.table.source == "maven" and not build.distribution)
    ):
        return None
    if entry.wheel:
        return Proof(distribution=entry.package.name, version=entry.row.version, module=build.module)
    distribution = build.distribution or entry.package.name
    if entry.package.table.source == "conda" and not build.maven:
        return Proof(
            distribution=distribution, version="", base_version=entry.version.base_version, module=build.module
        )
    return Proof(
        distribution=distribution, version=build.distribution_version or entry.row.version, module=build.module
    )


@cache
def specifier(text: str) -> SpecifierSet:
    try:
        return SpecifierSet(text, prereleases=True)
    except InvalidSpecifier as error:
        raise UsageError(f"{text!r} is not a version specifier") from error


def _unusual_source(entry: Entry) -> Index | None:
    source = entry.package.table.source
    if entry.wheel or source == "maven" or source == find_package(entry.package.name).table.source:
        return None
    return source


def _holds(rule: Rule, entry: Entry, python: str) -> bool:
    return (
        (not rule.packages or entry.package.name in rule.packages)
        # By its base, so that a nightly or a post-release is built like the release that it belongs to.
        and entry.version.base_version in specifier(rule.versions)
        and (not rule.pythons or (python != "" and python_version(python) in specifier(rule.pythons)))
        and rule.source in (None, entry.package.table.source)
    )


def _overlay(build: Build, layer: Build) -> Build:
    """Lists and tables add up; any other key replaces what came before."""
    changes = {}
    for key in Build.__struct_fields__:
        if value := getattr(layer, key):
            old = getattr(build, key)
            changes[key] = old + value if isinstance(old, tuple) else old | value if isinstance(old, dict) else value
    return structs.replace(build, **changes)


def _by_name(specs: Iterable[str], entry: Entry) -> dict[str, str]:
    """The last spec on each package."""
    return {fold(re.split(r"[^\w.-]", spec)[0]): _filled(spec, entry) for spec in specs}


def _filled(text: str, entry: Entry) -> str:
    return text.replace("{version}", entry.row.version)
