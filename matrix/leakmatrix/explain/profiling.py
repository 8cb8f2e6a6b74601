"""Runs a cell's probe again under each profiler. The short run and the long one share a process."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from leakmatrix.catalogue.model import Recipe
from leakmatrix.environment.model import Environment, Launch, Progress
from leakmatrix.environment.solving.prefix import built_prefix
from leakmatrix.environment.solving.solver import contents_of
from leakmatrix.explain.sizing import Lengths
from leakmatrix.measure.link import Link
from leakmatrix.measure.process import MeasuredProcess
from leakmatrix.measure.protocol import Answers, Finished
from leakmatrix.plan.model import PlannedCell
from leakmatrix.verdict.thresholds import DEFAULT_BUDGET

# We read these versions' formats. heaptrack's Python is there only because every recipe has one.
HEAPTRACK = Recipe(name="heaptrack", python="3.12", conda=("heaptrack 1.5.*",))
MEMRAY, LAST_MEMRAY_WHEELS = "memray==1.19.*", {"3.7": "memray==1.17.2"}
BATCHES = 4
# tracemalloc does not see blocks from before its start being freed, so it gets these steps to replace them.
SETTLING_STEPS = 1000
# Under a profiler the same work may take this many of the cell's budgets before it counts as hung.
BUDGETS = 3


@dataclass(frozen=True)
class Profiling:
    """Each method leaves its files in `launch.output`, or raises `ProbeFailed`."""

    environment: Environment
    launch: Launch
    planned: PlannedCell
    lengths: Lengths
    budget: float
    progress: Progress

    def heap(self, variables: dict[str, str]) -> None:
        with (
            _installed(HEAPTRACK, self.progress) as prefix,
            self._started("heaptrack, setting up", variables, LEAKMATRIX_HEAPTRACK=prefix) as measured,
        ):
            profile = partial(_in_worker, measured, "heaptrack")
            profile("stand_by")
            self._set_up(measured)
            profile("start")
            for steps in self.lengths:
                self._step(measured, steps, "heaptrack")
                profile("mark")
            self.progress("heaptrack, resolving symbols")
            profile("stop")

    def memray(self, python: str, *, native: bool) -> None:
        recipe = Recipe(name=f"memray-py{python}", python=python, pypi=(LAST_MEMRAY_WHEELS.get(python, MEMRAY),))
        with _installed(recipe, self.progress) as prefix:
            packages = prefix / f"lib/python{python}/site-packages"
            with self._started("memray, setting up", {}, LEAKMATRIX_MEMRAY=packages) as measured:
                self._set_up(measured)
                self._step(measured, self.lengths.short, "memray")
                for sign, steps in ((-1, 1), (1, 1 + self.lengths.window)):
                    _everywhere(measured, "memray_pass", "start", sign=sign, native=native)
                    self._step(measured, steps, "memray")
                    _everywhere(measured, "memray_pass", "stop", sign=sign, native=native)

    def objects(self) -> None:
        """The types get steps of their own, because under tracemalloc a count of all objects is slow."""
        with self._started("counting Python objects", {}) as measured:
            self._set_up(measured)
            self._step(measured, self.lengths.short, "tracemalloc")
            for action, steps in (
                ("start_lines", min(self.lengths.short, SETTLING_STEPS)),
                ("mark_lines", self.lengths.window),
                ("stop_lines", 0),
                ("start_types", self.lengths.window),
                ("stop_types", 0),
            ):
                _everywhere(measured, "objects", action)
                self._step(measured, steps, "counting Python objects")

    def trace(self, steps: int) -> None:
        with self._started("tracing lines", {}) as measured:
            self._set_up(measured)
            self._step(measured, min(steps, self.lengths.short), "tracing lines")
            if measured.ready.is_client:
                _everywhere(measured, "line_tracer", "start_in_child")
            else:
                measured.ask("trace", Finished, "the profiler")
            self._step(measured, steps, "tracing lines")
            _everywhere(measured, "line_tracer", "stop")

    def _step(self, measured: MeasuredProcess, steps: int, doing: str) -> None:
        end = measured.steps + steps
        while measured.steps < end:
            self.progress(f"{doing}, {measured.steps:,} of {end:,} steps")
            measured.advance(min(end - measured.steps, 1 + steps // BATCHES), self.launch.limits.memory, thorough=True)

    def _set_up(self, measured: MeasuredProcess) -> None:
        measured.setup(self.launch.device, self.planned.release.version, self.planned.proof)

    @contextmanager
    def _started(self, doing: str, variables: dict[str, str], **tools: Path) -> Iterator[MeasuredProcess]:
        """`tools` are folders, by the variables that name them to the agent."""
        self.progress(doing)
        variables = {**self.launch.variables, **variables, **{name: str(folder) for name, folder in tools.items()}}
        launch = replace(self.launch, tools=list(tools.values()), variables=variables)
        deadline = time.monotonic() + BUDGETS * max(self.budget, DEFAULT_BUDGET)
        with self.environment.start(launch) as process:
            yield MeasuredProcess(Link(process, launch.limits, waiting=lambda: self.progress("")), deadline)


def _in_worker(measured: MeasuredProcess, profiler: str, action: str) -> None:
    request = {"do": "profile", "profiler": profiler, "action": action, "arguments": {}}
    measured.ask("inspect", Answers, "the profiler", request=request)


def _everywhere(measured: MeasuredProcess, profiler: str, action: str, **arguments: int) -> None:
    measured.inspect("profile", profiler=profiler, action=action, arguments=arguments)


@contextmanager
def _installed(tool: Recipe, progress: Progress) -> Iterator[Path]:
    """In an environment of its own, so that no pin under test changes."""
    with (
        built_prefix(contents_of(tool, progress), progress) as prefix,
        TemporaryDirectory(prefix="leakmatrix-") as links,
    ):
        # The cache's own path may be closed to a container's user, or have a space, which LD_PRELOAD splits at.
        link = Path(links, tool.name)
        link.symlink_to(prefix)
        yield link
