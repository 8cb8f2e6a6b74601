"""Runs a cell's probe again under each profiler. Short run and long run are one process, so start-up cancels out."""

import time
from collections.abc import Iterator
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
        with self._set_up(replace(self.launch, tools=[heaptrack], variables=variables), "heaptrack") as (
            link,
            recorder,
        ):
            done = 0
            for end in (self.lengths.short, sum(self.lengths)):
                while done < end:
                    self.progress(f"heaptrack, {done:,} of {sum(self.lengths):,} steps")
                    recorder.advance(min(end - done, 1 + end // BATCHES), self.launch.limits.memory)
                    done = recorder.trace.steps[-1]
                link.ask({"do": "profile", "action": "mark"}, Finished, "heaptrack", recorder.deadline)
            self.progress("heaptrack, resolving symbols")
            link.ask({"do": "profile", "action": "stop"}, Finished, "heaptrack", recorder.deadline)

    def python(self) -> None:
        with self._set_up(self.launch, "Python objects") as (link, recorder):
            self.progress("counting Python objects")
            request = {"do": "profile", "action": "objects", **self.lengths._asdict()}
            link.ask(request, Finished, "the count of Python objects", recorder.deadline)
            recorder.finish()

    @contextmanager
    def _set_up(self, launch: Launch, purpose: str) -> Iterator[tuple[Link, Recorder]]:
        self.progress(f"{purpose}, setting up")
        with self.environment.start(launch) as process:
            link = Link(process, launch.limits, waiting=lambda: self.progress(""))
            recorder = Recorder(link, Samples(), time.monotonic() + BUDGETS * self.budget)
            recorder.setup(launch.device, self.planned.release.version, self.planned.proof)
            recorder.advance(0, 0)
            yield link, recorder
