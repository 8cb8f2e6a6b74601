"""One pytest session inside an environment. Each method is a request to `leakmatrix.agent.hunting.screener`."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import msgspec
from msgspec import Struct

from leakmatrix.environment.interfaces import Progress
from leakmatrix.hunt.windows import Window
from leakmatrix.measure.process import MeasuredProcess
from leakmatrix.measure.protocol import Answers
from leakmatrix.plan.cells import PlannedCell
from leakmatrix.running.executor import LocalExecutor

COLLECTING_SECONDS = 300.0


class Collection(Struct, frozen=True):
    files: list[str]  # if only files were asked for
    unreadable: dict[str, str]  # files and folders, each with the reason
    tests: int


class PytestSession:
    """Every method raises `ProbeFailed` if the process ends, hangs or passes a limit."""

    def __init__(self, process: MeasuredProcess, are_modules: bool) -> None:
        self._link, self._are_modules, self.version = process.link, are_modules, process.ready.version

    def collect(self, places: Sequence[str], selection: str, keyword: str, *, only_files: bool = False) -> Collection:
        choice = {"places": places, "are_modules": self._are_modules, "selection": selection, "keyword": keyword}
        return msgspec.convert(self._ask("collect", COLLECTING_SECONDS, only_files=only_files, **choice), Collection)

    def names(self, count: int) -> list[tuple[str, str]]:
        """Each test's file, and its name there."""
        names: list[tuple[str, str]] = []
        while len(names) < count:
            names += map(tuple, self._ask("names", COLLECTING_SECONDS, start=len(names)))
        return names

    def first_run(self, number: int, patience: float) -> Window:
        """The requests below are about this test, until the next."""
        return msgspec.convert(self._ask("first_run", patience, number=number), Window)

    def timed_run(self, patience: float) -> Window:
        return msgspec.convert(self._ask("timed_run", patience), Window)

    def window(self, runs: int, patience: float) -> Window:
        return msgspec.convert(self._ask("window", patience, runs=runs), Window)

    def busiest_line(self, runs: int, patience: float) -> tuple[str, float]:
        return msgspec.convert(self._ask("busiest_line", patience, runs=runs), tuple[str, float])

    def _ask(self, action: str, patience: float, **arguments: object) -> Any:
        doing = "collection" if action in ("collect", "names") else "screening"
        return self._link.ask({"do": action, **arguments}, Answers, doing, time.monotonic() + patience).answers[0]


@contextmanager
def pytest_session(executor: LocalExecutor, planned: PlannedCell, progress: Progress) -> Iterator[PytestSession]:
    with executor.session(planned, progress) as session:
        variables = {**session.workload.launch.variables, "LEAKMATRIX_HUNT": "1"}
        with session.start(COLLECTING_SECONDS, variables=variables) as process:
            session.set_up(process)
            yield PytestSession(process, bool(planned.probe.module))
