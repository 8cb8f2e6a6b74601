"""Screens the tests of a few files in one process. After a crash or a hang, a new process takes the rest."""

import zlib
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import PurePosixPath

from msgspec import Struct

from leakmatrix import units
from leakmatrix.environment.model import Progress
from leakmatrix.hunt.model import Screened, SkipKind, Window
from leakmatrix.hunt.session import PytestSession, pytest_session
from leakmatrix.hunt.sieve import PLAIN_BYTES, next_window
from leakmatrix.measure.link import ProbeFailed
from leakmatrix.plan.model import PlannedCell
from leakmatrix.running.executor import LocalExecutor
from leakmatrix.samples import Failure

HUNG_SECONDS = 20.0
# A first run also imports and fills caches, so a second is tried unless it passes both this factor and this time.
FIRST_RUN_ALLOWANCE, FIRST_RUN_SECONDS = 20, 2.0
TRACED_RUNS, TRACING_SLOWDOWN = 8, 10
LINE_SHARE = 0.25  # of the growth, for a line to stand for it

Name = tuple[str, str]  # a file, and a test in it
Part = tuple[int, int]  # counted from 1, and out of how many


class Batch(Struct, frozen=True, kw_only=True):
    places: dict[str, str]  # each file, and how the agent finds it
    selection: str  # such as "::TestDecode"
    keyword: str
    slow: float
    shard: Part
    share: Part = (1, 1)  # of the shard, where several jobs have the same files
    done: frozenset[Name] = frozenset()

    def wants(self, name: Name) -> bool:
        (index, count), (share, shares) = self.shard, self.share
        turn = zlib.crc32("::".join(name).encode())
        return turn % count == index - 1 and turn // count % shares == share - 1 and name not in self.done


def screen_batch(
    batch: Batch,
    executor: LocalExecutor,
    planned: PlannedCell,
    progress: Progress = lambda _: None,
    report: Callable[[Screened], None] = lambda _: None,
) -> list[Screened]:
    screening = _BatchScreening(batch, executor, planned, progress, report)
    screening.screen(list(batch.places))
    return screening.results


@dataclass
class _BatchScreening:
    batch: Batch
    executor: LocalExecutor
    planned: PlannedCell
    progress: Progress
    report: Callable[[Screened], None]
    results: list[Screened] = field(default_factory=list)
    is_fit: bool = True  # whether this process can take another test

    def screen(self, files: list[str]) -> None:
        waiting: list[Name] | None = None
        while files:
            with pytest_session(self.executor, self.planned, self.progress) as session:
                try:
                    numbers = self._collect(session, files)
                except ProbeFailed as failed:
                    if failed.failure.kind == "wrong_release":
                        raise
                    failure = failed.failure
                    break
                waiting = list(filter(self.batch.wants, numbers)) if waiting is None else waiting
                self._work_through(waiting, numbers, session)
            files = list(dict.fromkeys(file for file, _ in waiting))
        if len(files) == 1:
            self._add_file(files[0], describe(failure))
        elif files:  # each alone, to find the one at fault
            for file in files:
                self.screen([file])

    def _collect(self, session: PytestSession, files: list[str]) -> dict[Name, int]:
        self.progress("collecting")
        batch = self.batch
        found = session.collect([batch.places[file] for file in files], batch.selection, batch.keyword)
        for file, reason in found.unreadable.items():
            self._add_file(file, reason)
        seen = {(each.file, each.test) for each in self.results}
        return {name: number for number, name in enumerate(session.names(found.tests)) if name not in seen}

    def _work_through(self, waiting: list[Name], numbers: dict[Name, int], session: PytestSession) -> None:
        """Takes tests from `waiting`, until the process is gone or no longer fit to measure in."""
        self.is_fit = True
        while waiting and self.is_fit:
            name = waiting.pop(0)
            if name not in numbers:
                self._add(_skipped(name, "unrepeatable", "Its id is different in each process."))
                continue
            try:
                self._add(self._screen_test(session, name, numbers[name]))
            except ProbeFailed as failed:
                self._add(
                    _skipped(name, "hung" if failed.failure.kind == "hung" else "crashed", describe(failed.failure))
                )
                return

    def _screen_test(self, session: PytestSession, name: Name, number: int) -> Screened:
        slow = self.batch.slow
        first = session.first_run(number, HUNG_SECONDS + FIRST_RUN_ALLOWANCE * slow)
        if first.problem:
            return _skipped(name, "skipped" if first.is_skipped else "failed", first.problem)
        last, seconds = first, first.seconds
        if seconds > slow and first.call_seconds < max(FIRST_RUN_ALLOWANCE * slow, FIRST_RUN_SECONDS):
            last = session.timed_run(HUNG_SECONDS + 2 * first.seconds)
            seconds = min(first.seconds, last.seconds)
        if seconds > slow:
            return _skipped(name, "slow", f"A run takes {units.duration(seconds)}.")
        windows: list[Window] = []
        while not last.problem and isinstance(runs := next_window(windows), int):
            windows.append(last := session.window(runs, HUNG_SECONDS + 4 * runs * last.seconds / last.runs))
        if last.problem:
            return _skipped(name, "unrepeatable", f"It passes once, and fails when it is run again: {last.problem}")
        if runs == "flat":
            return Screened(file=name[0], test=name[1], kind="flat")
        self.is_fit = max(last.threads, last.descriptors) <= 0 and max(last.heap, last.mapped) < PLAIN_BYTES
        rate, line = round(max(last.heap, last.mapped) / last.runs, 1), _shared_line(session, name[0], last)
        return Screened(file=name[0], test=name[1], kind="suspect", rate=rate, line=line)

    def _add_file(self, file: str, reason: str) -> None:
        if self.batch.wants((file, "")) and not any(each.file == file and not each.test for each in self.results):
            self._add(_skipped((file, ""), "unreadable", reason))

    def _add(self, result: Screened) -> None:
        self.results.append(result)
        self.report(result)


def describe(failure: Failure) -> str:
    """Where pytest did not start, only its own output says why."""
    if not failure.reason.endswith("pytest did not start"):
        return failure.reason.removeprefix("The test failed: ").replace("The probe ", "The test ", 1)
    lines = [line.removeprefix("E ").strip() for line in failure.log.splitlines() if "error" in line.lower()]
    return f"pytest did not start: {lines[-1] if lines else 'it gave no reason'}"


def _shared_line(session: PytestSession, file: str, last: Window) -> str:
    line, size = session.busiest_line(TRACED_RUNS, HUNG_SECONDS + TRACING_SLOWDOWN * last.seconds)
    is_own = PurePosixPath(line.rpartition(":")[0]).name == PurePosixPath(file).name
    return "" if is_own or size < max(1, LINE_SHARE * last.heap / last.runs) else line


def _skipped(name: Name, kind: SkipKind, reason: str) -> Screened:
    return Screened(file=name[0], test=name[1], kind=kind, reason=reason)
