"""Screens the tests of a few files in one process. After a crash or a hang, a new process takes the rest."""

import math
import time
import zlib
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import PurePosixPath
from typing import Literal

from msgspec import Struct

from leakmatrix import units
from leakmatrix.environment.interfaces import Progress
from leakmatrix.hunt.pytest_session import PytestSession, pytest_session
from leakmatrix.hunt.windows import PLAIN_BYTES, Window, next_window
from leakmatrix.measure.link import ProbeFailed
from leakmatrix.plan.cells import PlannedCell
from leakmatrix.running.executor import LocalExecutor
from leakmatrix.samples import Failure

HUNG_SECONDS = 20.0
# A first run also imports and fills caches, so a second is tried unless it passes both this factor and this time.
FIRST_RUN_ALLOWANCE, FIRST_RUN_SECONDS = 20, 2.0
TRACED_RUNS, TRACING_SLOWDOWN = 8, 10
SKIPPED_HERE = "the test is skipped here"  # the agent's words
LINE_SHARE = 0.25  # of the growth, for a line to stand for it

Name = tuple[str, str]  # a file, and a test in it
Part = tuple[int, int]  # counted from 1, and out of how many
SkipKind = Literal["slow", "failed", "skipped", "unrepeatable", "crashed", "hung", "unreadable"]


class Screened(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """What screening made of one test. It is never a verdict."""

    file: str
    test: str  # empty if the whole file could not be read
    kind: Literal["flat", "suspect"] | SkipKind
    reason: str = ""
    rate: float = 0.0  # for a suspect, its bytes per run
    handles: float = 0.0  # and its descriptors and threads per run
    seconds: float = 0.0  # for a slow test, of one run
    line: str = ""  # for a suspect, the line outside its own file that allocates what stays

    @property
    def name(self) -> Name:
        return self.file, self.test


class Batch(Struct, frozen=True, kw_only=True):
    places: dict[str, str]  # each file, and how the agent finds it
    selection: str  # such as "::TestDecode"
    keyword: str
    slow: float
    shard: Part
    share: Part = (1, 1)  # of the shard, where several jobs have the same files
    done: frozenset[Name] = frozenset()
    chosen: frozenset[Name] = frozenset()  # if any, only these, however slow they are
    deadline: float = math.inf  # by the clock: no test is started after it

    def wants(self, name: Name) -> bool:
        if self.chosen and name not in self.chosen and name[1]:
            return False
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
        while files and time.time() < self.batch.deadline:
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
        else:
            return
        if len(files) == 1:
            self._add_file(files[0], describe(failure))
        else:  # each alone, to find the one at fault
            for file in files:
                self.screen([file])

    def _collect(self, session: PytestSession, files: list[str]) -> dict[Name, int]:
        self.progress("collecting")
        batch = self.batch
        found = session.collect([batch.places[file] for file in files], batch.selection, batch.keyword)
        for file, reason in found.unreadable.items():
            self._add_file(file, reason)
        seen = {each.name for each in self.results}
        return {name: number for number, name in enumerate(session.names(found.tests)) if name not in seen}

    def _work_through(self, waiting: list[Name], numbers: dict[Name, int], session: PytestSession) -> None:
        """Takes tests from `waiting`, until the process is gone or no longer fit to measure in."""
        self.is_fit = True
        while waiting and self.is_fit and time.time() < self.batch.deadline:
            name = waiting.pop(0)
            if name not in numbers:
                self._add(_skipped(name, "unrepeatable", "Its id is different in each process."))
                continue
            try:
                self._add(self._screen_test(session, name, numbers[name]))
            except ProbeFailed as failed:
                self._add(_after_failure(name, failed.failure))
                return

    def _screen_test(self, session: PytestSession, name: Name, number: int) -> Screened:
        slow = self.batch.slow
        patience = HUNG_SECONDS + FIRST_RUN_ALLOWANCE * slow
        first = session.first_run(number, 2 * patience if self.batch.chosen else patience)
        if first.problem:
            if first.is_skipped:
                return _skipped(name, "skipped", first.problem)
            return _skipped(name, "failed", f"The test failed: {first.problem}")
        last, seconds = first, first.seconds
        if seconds > slow and first.call_seconds < max(FIRST_RUN_ALLOWANCE * slow, FIRST_RUN_SECONDS):
            last = session.timed_run(HUNG_SECONDS + 2 * first.seconds)
            seconds = min(first.seconds, last.seconds)
        is_slow = seconds > slow
        if is_slow and not self.batch.chosen:
            reason = f"A run takes {units.duration(seconds)}, and --slow-budget had no room for it."
            return Screened(file=name[0], test=name[1], kind="slow", reason=reason, seconds=seconds)
        windows: list[Window] = []
        while not last.problem and isinstance(runs := next_window(windows, is_slow), int):
            windows.append(last := session.window(runs, HUNG_SECONDS + 4 * runs * last.seconds / last.runs))
        if last.problem:
            return _skipped(name, "unrepeatable", f"It passes once, and fails when it is run again: {last.problem}")
        if runs == "flat":
            return Screened(file=name[0], test=name[1], kind="flat")
        self.is_fit = max(last.threads, last.descriptors) <= 0 and max(last.heap, last.mapped) < PLAIN_BYTES
        rate, handles = round(max(last.heap, last.mapped) / last.runs, 1), (last.descriptors + last.threads) / last.runs
        line = "" if is_slow else _shared_line(session, name[0], last)
        return Screened(
            file=name[0], test=name[1], kind="suspect", rate=rate, handles=handles, seconds=seconds * is_slow, line=line
        )

    def _add_file(self, file: str, reason: str) -> None:
        if self.batch.wants((file, "")) and not any(each.file == file and not each.test for each in self.results):
            self._add(unreadable(file, reason))

    def _add(self, result: Screened) -> None:
        self.results.append(result)
        self.report(result)


def unreadable(file: str, reason: str) -> Screened:
    """A file may skip itself, as with `pytest.importorskip`."""
    if reason.startswith(SKIPPED_HERE):
        return _skipped((file, ""), "skipped", reason)
    return _skipped((file, ""), "unreadable", f"It cannot be collected: {reason}")


def _after_failure(name: Name, failure: Failure) -> Screened:
    if failure.kind == "limit":  # which the worst leaks reach within a few runs
        return Screened(file=name[0], test=name[1], kind="suspect", rate=PLAIN_BYTES)
    return _skipped(name, "hung" if failure.kind == "hung" else "crashed", describe(failure))


def describe(failure: Failure) -> str:
    """Where pytest did not start, only its own output says why."""
    if not failure.reason.endswith("pytest did not start"):
        return failure.reason.replace("The probe ", "The test ", 1)
    lines = [line.removeprefix("E ").strip() for line in failure.log.splitlines() if "error" in line.lower()]
    return f"pytest did not start: {lines[-1] if lines else 'it gave no reason'}"


def _shared_line(session: PytestSession, file: str, last: Window) -> str:
    line, size = session.busiest_line(TRACED_RUNS, HUNG_SECONDS + TRACING_SLOWDOWN * last.seconds)
    is_own = PurePosixPath(line.rpartition(":")[0]).name == PurePosixPath(file).name
    return "" if is_own or size < max(1, LINE_SHARE * last.heap / last.runs) else line


def _skipped(name: Name, kind: SkipKind, reason: str) -> Screened:
    return Screened(file=name[0], test=name[1], kind=kind, reason=reason)
