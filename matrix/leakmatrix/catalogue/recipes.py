"""The environments whose locks are bundled."""

from collections.abc import Sequence

from leakmatrix.catalogue.coverage import Pairing, applies, default_pairings, full_pairings
from leakmatrix.catalogue.frameworks import Entry, Package, catalogue_packages, find_package, frameworks
from leakmatrix.catalogue.pythons import closest
from leakmatrix.catalogue.rules import build_of, recipe_of
from leakmatrix.catalogue.specs import Device, Recipe
from leakmatrix.catalogue.spelling import did_you_mean, fold
from leakmatrix.errors import UsageError


def catalogue_recipes(packages: Sequence[str] = ()) -> list[Recipe]:
    """Each release as it is, and as the catalogue's probes need it. A framework's name stands for its packages."""
    entries = [entry for package in named_packages(packages) for entry in package.entries]
    recipes = [_recipe(entry, device) for entry in entries for device in _locked_devices(entry)]
    recipes += [
        _recipe(pairing.entry, "cpu", pairing)
        for pairing in (*default_pairings(), *full_pairings())
        if pairing.entry in entries and applies(pairing.probe, pairing.entry)
    ]
    return list(dict.fromkeys(filter(None, recipes)))


def named_packages(names: Sequence[str]) -> list[Package]:
    known = catalogue_packages()
    found: list[Package] = [] if names else list(known.values())
    for name in names:
        matches = [each for each in known.values() if each is find_package(name) or each.framework_name == fold(name)]
        if not matches:
            advice = did_you_mean(name, [*known, *frameworks()], f"It has {', '.join(known)}.")
            raise UsageError(f"the catalogue has no package named {name!r}", advice)
        found += matches
    return list(dict.fromkeys(found))


def _locked_devices(entry: Entry) -> tuple[Device, ...]:
    return ("cpu", *entry.row.locks)


def _recipe(entry: Entry, device: Device, pairing: Pairing | None = None) -> Recipe | None:
    build = build_of(entry, device)
    if build.unavailable:
        return None
    if not build.python:
        raise UsageError(f"{entry.package.framework_name}.toml gives no python for release {entry.row.version}")
    if not pairing:
        return recipe_of(entry, device, build.python)
    python = pairing.python or closest(build.python, pairing.probe.requires_python)
    return recipe_of(entry, device, python, pairing.probe.requirements)
