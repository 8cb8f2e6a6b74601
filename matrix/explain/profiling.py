"""Runs a cell's probe again under each profiler. Short run and long run are one process, so start-up cancels out."""

import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from matrix.catalogue.model import Recipe
from matrix.environment.contents import contents_of
from matrix.environment.model import Environment, Launch, Progress
from matrix.environment.prefix import built_prefix
from matrix.explain.sizing import Lengths
from matrix.measure.link import Link
from matrix.measure.protocol import Finished
from matrix.measure.recorder import Recorder
from matrix.plan.model import PlannedCell
from matrix.samples import Samples
from matrix.verdict.horizons import DEFAULT_BUDGET

# `recording` reads this version's format. The Python is there only because every recipe has one.
HEAPTRACK = Recipe(name="heaptrack", python="3.12", conda=("heaptrack 1.5.*",))
BATCHES = 8
# Under a profiler the same work may take this many of the cell's budgets before it counts as hung.
BUDGETS = 3


def installed_heaptrack(progress: Progress) -> AbstractContextManager[Path]:
    """In an environment of its own, so that no pin under test changes."""
    return built_prefix(contents_of(HEAPTRACK, progress), progress)


@dataclass(frozen=True)
class Profiling:
    """Each method leaves its files in `launch.output`, or raises `ProbeFailed`."""

    environment: Environment
    launch: Launch
    planned: PlannedCell
    lengths: Lengths
    budget: float
    progress: Progress

    def native(self, heaptrack: Path) -> None:
        variables = {**self.launch.variables, "LEAKMATRIX_HEAPTRACK": str(heaptrack)}
        self.progress("heaptrack, setting up")
        with self._started(replace(self.launch, tools=[heaptrack], variables=variables)) as (recorder, profile):
            profile("stand_by")
            self._set_up(recorder)
            profile("start")
            recorder.advance(0, 0)
            for end in (self.lengths.short, sum(self.lengths)):
                while (done := recorder.trace.steps[-1]) < end:
                    self.progress(f"heaptrack, {done:,} of {sum(self.lengths):,} steps")
                    recorder.advance(min(end - done, 1 + end // BATCHES), self.launch.limits.memory)
                profile("mark")
            self.progress("heaptrack, resolving symbols")
            profile("stop")

    def python(self) -> None:
        self.progress("counting Python objects")
        with self._started(self.launch) as (recorder, profile):
            self._set_up(recorder)
            profile("objects", **self.lengths._asdict())

    def _set_up(self, recorder: Recorder) -> None:
        recorder.setup(self.launch.device, self.planned.release.version, self.planned.proof)

    @contextmanager
    def _started(self, launch: Launch) -> Iterator[tuple[Recorder, Callable[..., None]]]:
        deadline = time.monotonic() + BUDGETS * max(self.budget, DEFAULT_BUDGET)
        with self.environment.start(launch) as process:
            link = Link(process, launch.limits, waiting=lambda: self.progress(""))

            def profile(action: str, **arguments: int) -> None:
                link.ask({"do": "profile", "action": action, **arguments}, Finished, "the profiler", deadline)

            yield Recorder(link, Samples(), deadline), profile
