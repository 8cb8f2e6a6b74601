"""Runs a cell's probe again under each profiler. The short run and the long one share a process."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from leakmatrix.catalogue.specs import Recipe
from leakmatrix.environment.interfaces import Progress
from leakmatrix.environment.solving.prefix import built_prefix
from leakmatrix.environment.solving.solver import contents_of
from leakmatrix.explain.sizing import Lengths
from leakmatrix.measure.process import MeasuredProcess
from leakmatrix.measure.protocol import Answers, Finished
from leakmatrix.measure.session import Session
from leakmatrix.plan.cells import PlannedCell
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
    """Each method leaves its files in `output`, or raises `ProbeFailed`."""

    session: Session
    planned: PlannedCell
    output: Path
    lengths: Lengths
    budget: float

    def heap(self, variables: dict[str, str]) -> None:
        with (
            _installed(HEAPTRACK, self.session.progress) as prefix,
            self._started("heaptrack, setting up", variables, LEAKMATRIX_HEAPTRACK=prefix) as measured,
        ):
            profile = partial(_in_worker, measured, "heaptrack")
            profile("stand_by")
            self.session.set_up(measured)
            profile("start")
            for steps in self.lengths:
                self._step(measured, steps, "heaptrack")
                profile("mark")
            self.session.progress("heaptrack, resolving symbols")
            profile("stop")

    def memray(self, python: str, *, native: bool) -> None:
        recipe = Recipe(name=f"memray-py{python}", python=python, pypi=(LAST_MEMRAY_WHEELS.get(python, MEMRAY),))
        with _installed(recipe, self.session.progress) as prefix:
            packages = prefix / f"lib/python{python}/site-packages"
            with self._started("memray, setting up", {}, LEAKMATRIX_MEMRAY=packages) as measured:
                self.session.set_up(measured)
                self._step(measured, self.lengths.short, "memray")
                for sign, steps in ((-1, 1), (1, 1 + self.lengths.window)):
                    _everywhere(measured, "memray_pass", "start", sign=sign, native=native)
                    self._step(measured, steps, "memray")
                    _everywhere(measured, "memray_pass", "stop", sign=sign, native=native)

    def objects(self) -> None:
        """The types get steps of their own, because under tracemalloc a count of all objects is slow."""
        with self._started("counting Python objects", {}) as measured:
            self.session.set_up(measured)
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
            self.session.set_up(measured)
            self._step(measured, min(steps, self.lengths.short), "tracing lines")
            if measured.ready.is_client:
                _everywhere(measured, "line_tracer", "start_in_child")
            else:
                measured.ask("trace", Finished, "the profiler")
            self._step(measured, steps, "tracing lines")
            _everywhere(measured, "line_tracer", "stop")

    def _step(self, measured: MeasuredProcess, steps: int, doing: str) -> None:
        end, room = measured.steps + steps, self.session.workload.launch.limits.memory
        while measured.steps < end:
            self.session.progress(f"{doing}, {measured.steps:,} of {end:,} steps")
            measured.advance(min(end - measured.steps, 1 + steps // BATCHES), room, thorough=True)

    def _started(self, doing: str, variables: dict[str, str], **tools: Path) -> AbstractContextManager[MeasuredProcess]:
        """`tools` are folders, by the variables that name them to the agent."""
        self.session.progress(doing)
        usual, seconds = self.session.workload.launch.variables, BUDGETS * max(self.budget, DEFAULT_BUDGET)
        variables = {**usual, **variables, **{name: str(folder) for name, folder in tools.items()}}
        return self.session.start(
            seconds, probe=self.planned.probe, output=self.output, tools=list(tools.values()), variables=variables
        )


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
