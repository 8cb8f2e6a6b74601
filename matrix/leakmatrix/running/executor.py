"""Measures planned cells on this machine."""

import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Literal, Protocol

import psutil
from msgspec.structs import replace

from leakmatrix.environment import repairs
from leakmatrix.environment.backends.sources import providers
from leakmatrix.environment.interfaces import Backend, Environment, Launch, Limits, Origin, Progress
from leakmatrix.errors import BuildFailed, Unavailable
from leakmatrix.locations import cache_dir
from leakmatrix.measure import measure
from leakmatrix.measure.protocol import Ready
from leakmatrix.measure.session import EXACT_STATISTICS, Session, Workload
from leakmatrix.plan.cells import PlannedCell, Source
from leakmatrix.results.cell import Cell
from leakmatrix.results.machine import this_machine
from leakmatrix.results.redaction import Redactor, is_private
from leakmatrix.running.cells import cell_key, make_cell
from leakmatrix.running.display import say
from leakmatrix.running.variables import inherited, report_missing
from leakmatrix.samples import Failure, Samples
from leakmatrix.text import one_line
from leakmatrix.verdict.thresholds import DEFAULT_BUDGET

JOB_MEMORY = 3 << 30  # the least that a job is started with
USABLE_SHARE = 0.8
LOG_LINES, LINE_CHARACTERS = 20, 500

BackendName = Literal["auto", "docker", "local"]


class Executor(Protocol):
    """Somewhere that cells are measured: this machine, or a worker of a cluster."""

    @property
    def machine_id(self) -> str: ...

    def key(self, planned: PlannedCell, progress: Progress) -> str | None:
        """What a reusable result would be stored under, if there can be one."""

    def measure(self, planned: PlannedCell, progress: Progress) -> Cell: ...


def share_memory(jobs: int, memory: int | None) -> tuple[int, Limits]:
    """How many of the jobs fit in the memory that is free, and the limit for each."""
    usable = int(USABLE_SHARE * psutil.virtual_memory().available)
    jobs = max(1, min(jobs, usable // (memory or JOB_MEMORY)))
    return jobs, Limits(memory=memory or min(Limits().memory, usable // jobs))


class LocalExecutor:
    def __init__(self, backend: Callable[[], Backend], limits: Limits, callers: Mapping[str, str] = os.environ) -> None:
        """`backend` is called only when something must be built. `callers` are the variables of whoever asked."""
        self._callers = callers
        self._shown: set[tuple[str, str]] = set()
        self._providers = providers(backend)
        self._limits = limits
        self._origins: dict[Source, Origin] = {}
        # A build that failed is not tried again for each of its cells.
        self._unbuildable: dict[Source, Unavailable | BuildFailed] = {}

    @property
    def machine_id(self) -> str:
        return this_machine().id

    def key(self, planned: PlannedCell, progress: Progress) -> str | None:
        if not planned.source.is_reusable:
            return None
        try:
            return cell_key(planned, self._identify(_repaired(planned), progress))
        except (Unavailable, BuildFailed):
            return None

    def obstacle(self, planned: PlannedCell) -> str:
        """Why the cell is `unavailable`, as far as that is known without solving or building."""
        try:
            self._require_possible(planned)
        except Unavailable as error:
            return str(error)
        return ""

    def is_built(self, source: Source) -> bool:
        return self._providers[type(source)].is_built(source)

    def measure(self, planned: PlannedCell, progress: Progress) -> Cell:
        """An environment that lacks what a release imports is repaired, and measured again."""
        while True:
            cell, failure, missing = self._measure(_repaired(planned), progress)
            recipe = planned.source.recipe
            if not (recipe and missing and repairs.remember(recipe, planned.probe.sha256, missing)):
                if failure and is_private(planned.probe):
                    self._show_what_is_not_stored(planned, failure, cell)
                return cell

    def _show_what_is_not_stored(self, planned: PlannedCell, failure: Failure, cell: Cell) -> None:
        """Once, though many releases may fail alike."""
        if (cell.probe, failure.reason) in self._shown:
            return
        self._shown.add((cell.probe, failure.reason))
        reason, log = map(Redactor(planned).message, (failure.reason, failure.log))
        lines = log.splitlines()[-LOG_LINES:]
        if reason != cell.reason and reason.rpartition(": ")[2] not in "\n".join(lines):
            lines.append(reason)
        if lines:
            say("\n".join([f"{cell.probe}:", *(f"    {one_line(line, LINE_CHARACTERS)}" for line in lines)]))

    def _measure(
        self, planned: PlannedCell, progress: Progress
    ) -> tuple[Cell, Failure | None, repairs.MissingImport | None]:
        """The failure is whole, unlike the cell's."""
        origin = Origin(backend="")
        try:
            origin = self._identify(planned, progress)
            with self._environment(planned.source, progress) as environment, _exclusive_device(planned, progress):
                samples, ready = measure(self.workload(planned), environment, progress)
        except Unavailable as error:
            failure = Failure(kind="unavailable", reason=str(error), advice=error.advice)
            return make_cell(planned, origin, Samples(failure=failure)), failure, None
        except BuildFailed as error:
            failure = Failure(kind="build", reason=str(error), advice=error.advice, log=error.log[-8192:])
            return make_cell(planned, origin, Samples(failure=failure)), failure, None
        missing = repairs.missing_import(samples.failure.log) if samples.failure and planned.source.recipe else None
        if samples.failure and missing and missing.importer:
            samples.failure = _as_our_fault(samples.failure, missing)
        key = cell_key(planned, origin) if planned.source.is_reusable else ""
        return make_cell(_as_found(planned, ready), origin, samples, ready, key), samples.failure, missing

    def workload(self, planned: PlannedCell) -> Workload:
        variables = inherited(planned, self._callers) | EXACT_STATISTICS | dict(planned.variables)
        report_missing(planned, variables)
        if planned.own_build and planned.own_build.class_path:
            variables["CLASSPATH"] = planned.own_build.class_path
        launch = Launch(
            probe=planned.probe,
            device=planned.device,
            limits=self._limits,
            variables=variables,
            start_seconds=planned.budget or DEFAULT_BUDGET,
        )
        return Workload(launch, planned.release.version, planned.proof, planned.budget, planned.wanted_floor)

    @contextmanager
    def session(self, planned: PlannedCell, progress: Progress) -> Iterator[Session]:
        """For experiments of the caller's own."""
        with self._environment(_repaired(planned).source, progress) as environment:
            yield Session(self.workload(planned), environment, progress)

    @contextmanager
    def _environment(self, source: Source, progress: Progress) -> Iterator[Environment]:
        with self._remembering_failure(source), self._providers[type(source)].prepare(source, progress) as environment:
            yield environment

    def _identify(self, planned: PlannedCell, progress: Progress) -> Origin:
        source = planned.source
        self._require_possible(planned)
        if source not in self._origins:
            with self._remembering_failure(source):
                self._origins[source] = self._providers[type(source)].identify(source, progress)
        return self._origins[source]

    def _require_possible(self, planned: PlannedCell) -> None:
        self._providers[type(planned.source)].require_possible(planned.source, planned.device)

    @contextmanager
    def _remembering_failure(self, source: Source) -> Iterator[None]:
        if source in self._unbuildable:
            raise self._unbuildable[source]
        try:
            yield
        except (Unavailable, BuildFailed) as error:
            self._unbuildable[source] = error
            raise


def _repaired(planned: PlannedCell) -> PlannedCell:
    recipe = planned.source.recipe
    return replace(planned, source=repairs.repaired(recipe, planned.probe.sha256)) if recipe else planned


def _as_our_fault(failure: Failure, missing: repairs.MissingImport) -> Failure:
    """It says nothing of the release or the probe, so it must not pass for an API that the release lacks."""
    reason = f"The environment is incomplete: {missing.importer} imports {missing.module}, which is not installed."
    return replace(failure, kind="build", reason=reason, advice="Add the package that provides it with --with.")


def _as_found(planned: PlannedCell, ready: Ready) -> PlannedCell:
    """In an existing environment, only the agent knows which release is there."""
    release = planned.release
    if release.version or not release.package:
        return planned
    return replace(planned, release=replace(release, version=ready.version or "unknown"))


def _exclusive_device(planned: PlannedCell, progress: Progress) -> AbstractContextManager[object]:
    """One cell uses a GPU at a time, across all runs that share the cache."""
    if planned.device == "cpu":
        return nullcontext()
    from filelock import FileLock

    progress("waiting for the GPU")
    return FileLock(cache_dir() / f"{planned.device}.lock")
