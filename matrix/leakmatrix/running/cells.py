"""Turns a planned cell and its samples into a result."""

import hashlib
import shlex
from datetime import UTC, datetime

import msgspec
from msgspec.structs import asdict, replace

from leakmatrix import units
from leakmatrix.catalogue.model import BUILD_NAMES, Probe, Recipe, Release
from leakmatrix.catalogue.python_names import is_free_threaded, series
from leakmatrix.environment.model import Origin
from leakmatrix.environment.solving.lock import find_lock
from leakmatrix.measure.protocol import Ready
from leakmatrix.plan.model import PlannedCell, means_not_applicable
from leakmatrix.results.builds import installed_build
from leakmatrix.results.machine import this_machine
from leakmatrix.results.model import Cell, ProbeRecord
from leakmatrix.results.redaction import SECRET_NAME, redact
from leakmatrix.running.commands import command_for
from leakmatrix.samples import Samples
from leakmatrix.verdict.rule import judge
from leakmatrix.version import VERSION

MAX_SOURCE_CHARACTERS = 64 << 10


def cell_key(planned: PlannedCell, origin: Origin) -> str:
    release = planned.release
    python = recipe.python if (recipe := planned.source.recipe) else ""
    subject = (release.package, release.version, python, origin.backend, origin.lock, origin.image)
    settings = (planned.device, planned.budget, sorted(planned.variables), sorted(planned.requirements))
    own = [planned.own_build] if planned.own_build else []
    return _digest((subject, planned.probe.name, planned.probe.sha256, settings, *own), 16)


def make_cell(
    planned: PlannedCell, origin: Origin, samples: Samples, ready: Ready | None = None, key: str = ""
) -> Cell:
    probe, ready = planned.probe, ready or Ready()

    def shareable(text: str) -> str:
        return redact(text, probe.root, (*planned.variables, *_secret_headers(probe)))

    if failure := samples.failure:
        samples.failure = replace(
            failure, reason=shareable(failure.reason), advice=shareable(failure.advice), log=shareable(failure.log)
        )
    samples.warnings = {shareable(site): count for site, count in samples.warnings.items()}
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
        adjustments=(*(recipe.adjustments if recipe else ()), *(lock.adjustments if lock else ())),
        probe=probe.name,
        device=planned.device,
        requirements=tuple(map(shareable, planned.requirements)),
        variables=tuple(name for name, _ in planned.variables),
        variant=shareable(_variant(planned)),
        date=_now(),
        command=command_for(planned, origin).shell_line(planned),
        tool=VERSION,
        machine=this_machine(with_gpu=planned.device == "cuda"),
        environment=origin,
        probe_file=ProbeRecord(
            sha256=probe.sha256,
            file=probe.module or probe.path.name,
            source=shareable(_source(probe)) if applies else "",
            summary=shareable(probe.summary),
            operation=probe.operation,
            upstream=probe.upstream,
            complaint=probe.complaint,
            on_purpose=probe.on_purpose,
            imported=_imported(probe) if samples.traces else {},
        ),
        samples=samples,
    )


def watched_cell(name: str, samples: Samples, *, ended: bool, is_container: bool = False) -> Cell:
    """A program's arguments may be secret, so only its name is kept. Its version is the time of the watch."""
    judgement, date = judge(samples), _now()
    if ended and not judgement.verdict.is_answer:
        reason = f"The program ended after {units.duration(judgement.steps / 1000)}, too soon to decide."
        judgement = replace(judgement, reason=reason, advice="Keep it running for longer.", suggested_budget=None)
    return Cell(
        **asdict(judgement),
        key=_digest((name, date), 16),
        package=name,
        version=date,
        python="",
        probe="watch",
        device="cpu",
        date=date,
        command=shlex.join(
            ["leakmatrix", "watch", *(["--container", name] if is_container else ["--", *name.split(" ")])]
        ),
        tool=VERSION,
        machine=this_machine(),
        environment=Origin(backend="local"),
        probe_file=ProbeRecord(sha256="", file="", source="", summary="Watched from outside.", operation="millisecond"),
        samples=samples,
    )


def judged_again(cell: Cell, samples: Samples) -> Cell:
    return replace(cell, samples=samples, tool=VERSION, **asdict(judge(samples)))


def _named(planned: PlannedCell) -> Release:
    """With no target, the result is about the image or the workload, and not about any package."""
    if planned.release.package:
        return planned.release
    name = planned.source.options.get("--image") or (
        planned.probe.name if planned.probe.test else planned.probe.path.name
    )
    return Release(package=name, version="")


def _source(probe: Probe) -> str:
    """None of a test, which may be someone else's code, and does not run without the rest of its project."""
    return "" if probe.test else probe.path.read_text("utf-8-sig", errors="replace")[:MAX_SOURCE_CHARACTERS]


def _imported(probe: Probe) -> dict[str, str]:
    """None of a user's, since a script may import a whole private application, settings and all."""
    return {path.name: path.read_text("utf-8") for path in probe.files[1:]} if probe.catalogued else {}


def _secret_headers(probe: Probe) -> list[tuple[str, str]]:
    headers = (header for request in (probe.service.requests if probe.service else ()) for header in request.headers)
    return [(name, value) for name, value in headers if SECRET_NAME.search(name) or "cookie" in name.lower()]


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
    parts += [f"{name}#{_digest(value, 4)}" for name, value in planned.variables]
    return ", ".join(parts)


def _now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")


def _digest(value: object, length: int) -> str:
    return hashlib.sha256(msgspec.json.encode(value)).hexdigest()[:length]
