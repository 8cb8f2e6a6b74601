"""Turns a planned cell and its samples into a result."""

import hashlib
import os
import re
from datetime import UTC, datetime
from functools import cache

import msgspec
from msgspec.structs import asdict, replace

from leakmatrix.catalogue.python_names import is_free_threaded, series
from leakmatrix.catalogue.specs import BUILD_NAMES, Handling, Probe, Recipe, Release
from leakmatrix.environment.interfaces import Origin
from leakmatrix.environment.solving.lock import find_lock
from leakmatrix.measure.protocol import Ready
from leakmatrix.plan.cells import PlannedCell, means_not_applicable
from leakmatrix.results.cell import Cell, ProbeRecord, installed_build
from leakmatrix.results.machine import this_machine
from leakmatrix.results.redaction import Redactor, code_files, is_private
from leakmatrix.running.commands import command_for
from leakmatrix.samples import Samples
from leakmatrix.verdict.rule import judge
from leakmatrix.version import VERSION

MAX_SOURCE_CHARACTERS = 64 << 10


def cell_key(planned: PlannedCell, origin: Origin) -> str:
    release = planned.release
    python = recipe.python if (recipe := planned.source.recipe) else ""
    subject = (release.package, release.version, python, origin.backend, origin.lock, origin.image)
    variables = sorted((name, _mark(name, value)) for name, value in planned.variables)
    settings = (planned.device, planned.budget, variables, sorted(planned.requirements))
    # Measured again without --include-source, a cell replaces the one that holds the source.
    handling = replace(planned.probe.handling, include_source=False)
    unusual = [each for each in (planned.own_build, handling) if each and each != Handling()]
    return _digest((subject, stored_name(planned), _probe_hash(planned.probe), settings, *unusual), 16)


def stored_name(planned: PlannedCell) -> str:
    return Redactor(planned).name(planned.probe.name)


def make_cell(
    planned: PlannedCell, origin: Origin, samples: Samples, ready: Ready | None = None, key: str = ""
) -> Cell:
    """`ready` is given if the workload was started."""
    probe, redactor, has_started = planned.probe, Redactor(planned), ready is not None
    failure, samples, ready = samples.failure, redactor.samples(samples, has_started=has_started), ready or Ready()
    recipe, own = planned.source.recipe, planned.own_build
    lock = find_lock(recipe) if recipe and origin.lock else None
    applies = not (failure and means_not_applicable(failure.reason, probe.name))
    return Cell(
        **asdict(judge(samples)),
        **asdict(_named(planned)),
        key=key or cell_key(planned, origin),
        python=series(recipe.python) if recipe else ready.python,
        python_version=_python_version(recipe, origin) if recipe else ready.python_version,
        build=own.description if own else _build(recipe, planned.release, origin) if recipe and origin.lock else "",
        own_build=bool(own),
        source_tag=own.tag if own else "",
        adjustments=tuple(redactor.source(each) for part in (recipe, lock) if part for each in part.adjustments),
        probe=stored_name(planned),
        device=planned.device,
        requirements=tuple(map(redactor.source, planned.requirements)),
        variables=tuple(name for name, _ in planned.variables),
        variant=redactor.source(_variant(planned)),
        date=_now(),
        command=command_for(planned, origin).shell_line(planned),
        tool=VERSION,
        machine=this_machine(with_gpu=planned.device == "cuda"),
        environment=origin,
        probe_file=_record(probe, redactor, applies=applies, has_started=has_started),
        samples=samples,
    )


def judged_again(cell: Cell, samples: Samples) -> Cell:
    return replace(cell, samples=samples, tool=VERSION, **asdict(judge(samples)))


def _named(planned: PlannedCell) -> Release:
    """With no target, the result is about the image or the workload, and not about any package."""
    if planned.release.package:
        return planned.release
    name = planned.source.options.get("--image") or (
        stored_name(planned) if planned.probe.test else planned.probe.package or planned.probe.path.name
    )
    return Release(package=name, version="")


def _record(probe: Probe, redactor: Redactor, *, applies: bool, has_started: bool) -> ProbeRecord:
    record = ProbeRecord(
        sha256=_probe_hash(probe),
        file=probe.module or probe.path.name,
        source="",
        operation=redactor.name(probe.operation),
        upstream=probe.upstream if probe.catalogued else tuple(map(redactor.source, probe.upstream)),
        complaint=probe.complaint,
        on_purpose=probe.on_purpose,
    )
    if is_private(probe):
        # A request's path may hold a token.
        return replace(record, operation=re.sub(r" /.*", " request", record.operation)) if probe.service else record
    source, imported = _sources(probe, redactor) if applies else ("", {})
    # Not a user's, since a script may import a whole private application, settings and all.
    imported = imported if probe.catalogued and has_started else {}
    return replace(record, summary=redactor.source(probe.summary), source=source, imported=imported)


def with_source(cell: Cell, planned: PlannedCell) -> Cell:
    """For a bug report, which is no use without the code. It is not to be stored."""
    source, imported = _sources(planned.probe, Redactor(planned))
    return replace(cell, probe_file=replace(cell.probe_file, source=source, imported=imported))


def _sources(probe: Probe, redactor: Redactor) -> tuple[str, dict[str, str]]:
    """None of a test, which may be someone else's code, and does not run without the rest of its project."""
    texts = {} if probe.test else code_files(probe)
    if not probe.catalogued:
        texts = {name: redactor.source(text) for name, text in texts.items()}
    return texts.pop(os.path.relpath(probe.path, probe.root), "")[:MAX_SOURCE_CHARACTERS], texts


def _probe_hash(probe: Probe) -> str:
    """Arguments and requests count in it, and may be all that a reader does not know."""
    return _slow_hash(probe.name, probe.sha256) if probe.arguments or probe.service else probe.sha256


def _mark(name: str, value: str) -> str:
    """Tells a variable's values apart, on any machine. It is short, so that it cannot confirm a guess."""
    return _slow_hash(name, value)[:4]


@cache
def _slow_hash(salt: str, text: str) -> str:
    """As for a password: trying a list of guesses is costly."""
    return hashlib.scrypt(os.fsencode(text), salt=os.fsencode(salt), n=1 << 14, r=8, p=1, dklen=32).hex()


def _python_version(recipe: Recipe, origin: Origin) -> str:
    version = origin.packages.get("python", "").partition("=")[0]
    return version and version + "t" * is_free_threaded(recipe.python)


def _build(recipe: Recipe, release: Release, origin: Origin) -> str:
    if recipe.wheel_files or recipe.archive or recipe.maven:
        return "wheel file" if recipe.wheel_files else "archive" if recipe.archive else "Maven"
    installed = installed_build(release.package, release.version, origin.packages)
    # Otherwise it is a wheel under another name, such as a community build.
    return (
        installed or BUILD_NAMES["conda" if recipe.subject == "python" or recipe.unusual_source == "conda" else "pypi"]
    )


def _variant(planned: PlannedCell) -> str:
    # The label stands for the image too, since each release has an image of its own.
    parts = [planned.own_build.series] if planned.own_build else [*planned.source.variant]
    parts += [f"with {requirement}" for requirement in planned.requirements]
    parts += [f"{name}#{_mark(name, value)}" for name, value in planned.variables]
    return ", ".join(parts)


def _now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")


def _digest(value: object, length: int) -> str:
    return hashlib.sha256(msgspec.json.encode(value)).hexdigest()[:length]
