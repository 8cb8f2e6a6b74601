"""Cells for an interpreter or image that is already there. Which release it holds is known only once it runs."""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from leakmatrix.agent.languages import JVM_SUFFIXES
from leakmatrix.catalogue.coverage import applies, packages_of
from leakmatrix.catalogue.frameworks import INTERPRETERS, Entry, Package, ReleaseTable
from leakmatrix.catalogue.names import requirement_pin
from leakmatrix.catalogue.rules import build_of
from leakmatrix.catalogue.specs import Probe, Proof, Release
from leakmatrix.catalogue.targets import Target, parse_target
from leakmatrix.errors import UsageError
from leakmatrix.plan.cells import NoBuild, OwnBuild, PlannedCell, Request, Source, not_applicable_reason
from leakmatrix.plan.mismatch import probe_mismatch
from leakmatrix.plan.pairing import probes_by_package
from leakmatrix.plan.releases import is_wheel


def existing_cells(request: Request, probes: Sequence[Probe], place: Source) -> Iterator[PlannedCell]:
    for target, probe in _pairs(request, probes):
        package = target.package if target else _only_package(probe)
        if package in INTERPRETERS:
            raise UsageError(
                f"the target {package.name} installs its own interpreters", "Leave out --python and --image."
            )
        for device in request.devices or probe.devices or ("cpu",):
            yield PlannedCell(
                release=Release(package=package.name, version="", framework=package.framework_name)
                if package
                else Release(package="", version=""),
                source=probe_mismatch(probe, device) or place,
                proof=_proof(package, target) if package else None,
                probe=probe,
                device=device,
                variables=request.variables,
                budget=request.budget or probe.budget,
            )


def own_cells(request: Request, probes: Sequence[Probe], place: Source, own: OwnBuild) -> Iterator[PlannedCell]:
    """A build from source often has no metadata, so the target may be all that says which release it is."""
    target = parse_target(request.targets[0])
    entry = next(iter(target.listed), None) if target.exact else None
    entry = entry or Entry(target.package, ReleaseTable(version=str(target.exact or "0")))
    for cell in existing_cells(request, probes, place):
        if own.class_path and cell.probe.path.suffix not in JVM_SUFFIXES:
            raise UsageError(f"--class-path is for JVM probes, and {cell.probe.name} is not one")
        cell = replace(cell, own_build=own, proof=_own_proof(entry, target))
        if target.exact:
            # What was reported of the makers' binary, and who else built it, is not about this build.
            cell = replace(cell, release=replace(cell.release, version=entry.row.version, order=entry.row.order))
            if not applies(cell.probe, entry):
                cell = replace(cell, source=NoBuild(not_applicable_reason(cell.probe)))
        yield cell


def _own_proof(entry: Entry, target: Target) -> Proof:
    build = build_of(entry)
    is_jar = entry.package.table.source == "maven"
    return Proof(
        distribution=build.distribution if is_jar and build.distribution else entry.package.name,
        module=build.module if is_jar else "",
        version="",
        base_version=target.exact.base_version if target.exact else "",
        may_lack_metadata=True,
    )


def refuse_installing(request: Request) -> None:
    if request.requirements or request.pin_file or request.source or any(map(is_wheel, request.targets)):
        raise UsageError(
            "leakmatrix does not install into an existing interpreter or image",
            "Install it there yourself, or give a Python version so that an environment is built.",
        )


def _pairs(request: Request, probes: Sequence[Probe]) -> list[tuple[Target | None, Probe]]:
    if not request.targets:
        if not probes:
            advice = "Name the package that it holds, such as torch, or give --probe."
            raise UsageError("no probe or target was given for that interpreter or image", advice)
        return [(None, probe) for probe in probes]
    parsed = [parse_target(text) for text in request.targets if not is_wheel(text)]
    targets = {(target.package.name, target.exact): target for target in parsed}.values()
    matched = probes_by_package((target.package for target in targets), probes)
    return [(target, probe) for target in targets for probe in matched[target.package.name]]


def _only_package(probe: Probe) -> Package | None:
    packages = packages_of(probe)
    return packages[0] if len(packages) == 1 else None


def _proof(package: Package, target: Target | None) -> Proof | None:
    """With an empty version, any release will do."""
    if package.table.source == "maven":
        return None
    if not target or not target.exact:
        return Proof(distribution=package.name, version="")
    if package.table.source == "conda":
        return Proof(distribution=package.name, version="", base_version=target.exact.base_version)
    if target.listed:
        distribution, version = requirement_pin(target.listed[0].release)
        return Proof(distribution=distribution, version=version)
    return Proof(distribution=package.name, version=str(target.exact))
