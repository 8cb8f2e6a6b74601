"""Runs a cell's probe again under each profiler. The short run and the long one share a process."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory

from matrix.catalogue.model import Recipe
from matrix.environment.model import Environment, Launch, Progress
from matrix.environment.solving.prefix import built_prefix
from matrix.environment.solving.solver import contents_of
from matrix.explain.sizing import Lengths
from matrix.measure.link import Link
from matrix.measure.process import MeasuredProcess
from matrix.measure.protocol import Finished
from matrix.plan.model import PlannedCell
from matrix.verdict.thresholds import DEFAULT_BUDGET

# We read these versions' formats. heaptrack's Python is there only because every recipe has one.
HEAPTRACK = Recipe(name="heaptrack", python="3.12", conda=("heaptrack 1.5.*",))
MEMRAY = "memray==1.19.*"
BATCHES = 8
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

    def heap(self) -> None:
        with (
            _installed(HEAPTRACK, self.progress) as prefix,
            self._started("heaptrack, setting up", LEAKMATRIX_HEAPTRACK=prefix) as (measured, profile),
        ):
            profile("stand_by")
            self._set_up(measured)
            profile("start")
            measured.advance(0, 0)
            for end in (self.lengths.short, sum(self.lengths)):
                while (done := measured.steps) < end:
                    self.progress(f"heaptrack, {done:,} of {sum(self.lengths):,} steps")
                    measured.advance(min(end - done, 1 + end // BATCHES), self.launch.limits.memory)
                profile("mark")
            self.progress("heaptrack, resolving symbols")
            profile("stop")

    def mappings(self, python: str) -> None:
        with _installed(Recipe(name=f"memray-py{python}", python=python, pypi=(MEMRAY,)), self.progress) as prefix:
            packages = prefix / f"lib/python{python}/site-packages"
            with self._started("memray, following mappings", LEAKMATRIX_MEMRAY=packages) as (measured, profile):
                self._set_up(measured)
                profile("mappings", **self.lengths._asdict())

    def objects(self) -> None:
        with self._started("counting Python objects") as (measured, profile):
            self._set_up(measured)
            profile("objects", **self.lengths._asdict())

    def _set_up(self, measured: MeasuredProcess) -> None:
        measured.setup(self.launch.device, self.planned.release.version, self.planned.proof)

    @contextmanager
    def _started(self, doing: str, **tools: Path) -> Iterator[tuple[MeasuredProcess, Callable[..., None]]]:
        """`tools` are folders, by the variables that name them to the agent."""
        self.progress(doing)
        variables = {**self.launch.variables, **{name: str(folder) for name, folder in tools.items()}}
        launch = replace(self.launch, tools=list(tools.values()), variables=variables)
        deadline = time.monotonic() + BUDGETS * max(self.budget, DEFAULT_BUDGET)
        with self.environment.start(launch) as process:
            link = Link(process, launch.limits, waiting=lambda: self.progress(""))

            def profile(action: str, **arguments: int) -> None:
                link.ask({"do": "profile", "action": action, **arguments}, Finished, "the profiler", deadline)

            yield MeasuredProcess(link, deadline), profile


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
