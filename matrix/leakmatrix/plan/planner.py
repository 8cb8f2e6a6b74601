"""Turns a request into cells. Every mistake in the request is found here, before anything is built."""

import platform
from collections.abc import Sequence

from msgspec.structs import replace

from leakmatrix.catalogue.coverage import Pairing
from leakmatrix.catalogue.frameworks import INTERPRETERS
from leakmatrix.catalogue.names import canonical_package
from leakmatrix.catalogue.python_names import names_a_patch, series
from leakmatrix.catalogue.pythons import closest
from leakmatrix.catalogue.requirements import folders, packages, parse_requirement
from leakmatrix.catalogue.specs import Probe
from leakmatrix.errors import UsageError
from leakmatrix.plan.cells import PlannedCell, Request
from leakmatrix.plan.cpython import as_target
from leakmatrix.plan.existing import existing_cells, own_cells, refuse_installing
from leakmatrix.plan.mismatch import device_mismatch
from leakmatrix.plan.own_build import own_build, own_place
from leakmatrix.plan.pairing import pairings
from leakmatrix.plan.pinned import BaseEnvironment, pinned_cells
from leakmatrix.plan.pins.installable import read_installable
from leakmatrix.plan.projects import requires_python
from leakmatrix.plan.releases import Indexes
from leakmatrix.plan.request import checked, named_probes, places
from leakmatrix.plan.sources import Sources


def plan(request: Request) -> list[PlannedCell]:
    """Package by package in release order, and then the environments that are already there."""
    cells = _cells(checked(request))
    return [replace(cell, probe=replace(cell.probe, handling=request.handling)) for cell in cells]


def _cells(request: Request) -> list[PlannedCell]:
    probes = named_probes(request)
    pythons, existing = places(request)
    if own := own_build(request):
        refuse_installing(request)
        return list(own_cells(request, probes, own_place(request, pythons, existing), own))
    builds = bool(pythons) or not existing
    if not builds:
        refuse_installing(request)
    cells = _built_cells(request, probes, pythons) if builds else []
    return cells + [cell for place in existing for cell in existing_cells(request, probes, place)]


def _built_cells(request: Request, probes: Sequence[Probe], pythons: Sequence[str]) -> list[PlannedCell]:
    base = BaseEnvironment(read_installable(request.pin_file)) if request.pin_file else None
    pythons = list(pythons)
    for python in filter(names_a_patch, pythons):
        as_target(python)  # which refuses a patch release that does not exist
    if base and not request.targets and not request.full:
        return pinned_cells(request, probes, pythons, base)
    has_no_target = bool(probes) and not request.targets and not any(probe.applies_to for probe in probes)
    if has_no_target and not pythons and folders(request.requirements):
        pythons = [_python_for(",".join([requires_python(request.requirements), *(p.requires_python for p in probes)]))]
    if has_no_target and pythons:
        request, pythons = replace(request, targets=tuple(map(as_target, pythons))), []
    # The releases in a pin file are PyPI's builds.
    indexes = Indexes(request.source or ("pypi" if base else None))
    pairs = pairings(request, probes, indexes)
    if pythons and any(each.entry.package in INTERPRETERS for each in pairs):
        raise UsageError("the target already says which Python to build", "Leave out --python, or the target.")
    if pythons:  # they replace the catalogue's own
        pairs = list({(each.entry, each.probe.name): Pairing(each.entry, each.probe) for each in pairs}.values())
    _refuse_requirements_on_targets(request, pairs)
    sources = Sources(pairs, request.requirements, indexes, base)
    wanted = [(pair, device) for pair in pairs for device in request.devices or pair.probe.devices or ("cpu",)]
    if not request.targets and not probes:  # nobody asked for torch on an Intel GPU by name
        wanted = [each for each in wanted if not device_mismatch(each[0].entry, each[0].probe, each[1])] or wanted
    return [
        PlannedCell(
            release=pair.entry.release,
            source=sources.source(pair, device, python),
            proof=sources.proof(pair.entry, device),
            probe=pair.probe,
            device=device,
            requirements=request.requirements,
            variables=request.variables,
            budget=request.budget or pair.probe.budget,
        )
        for pair, device in wanted
        for python in pythons or [""]
    ]


def _python_for(allowed: str) -> str:
    if python := closest(series(platform.python_version()), allowed):
        return python
    raise UsageError(f"no Python suits both the project and the workload ({allowed.strip(',')})", "Give --python.")


def _refuse_requirements_on_targets(request: Request, pairs: Sequence[Pairing]) -> None:
    targets = {pair.entry.package.name for pair in pairs}
    for text in packages(request.requirements):
        if canonical_package(parse_requirement(text).name) in targets:
            raise UsageError(f"--with {text} names the package under test", "Choose its releases with the target.")
