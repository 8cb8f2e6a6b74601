"""Screens batches of tests, on as many jobs as there are."""

import threading
from collections import Counter, deque
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import suppress
from functools import partial

from leakmatrix.environment.interfaces import Progress
from leakmatrix.errors import LeakmatrixError
from leakmatrix.hunt.release_suite import ReleaseSuite
from leakmatrix.hunt.screening import Batch, Screened, screen_batch
from leakmatrix.measure.link import ProbeFailed
from leakmatrix.plan.cells import PlannedCell
from leakmatrix.running.cluster import RemoteExecutor
from leakmatrix.running.display import Display
from leakmatrix.running.executor import Executor, LocalExecutor
from leakmatrix.text import plural

Task = tuple[ReleaseSuite, Batch, PlannedCell]


class _Abandoned(BaseException):
    """Another job failed, or the user interrupted."""


class Schedule:
    def __init__(self, tasks: Sequence[Task], executors: Sequence[Executor], display: Display) -> None:
        self._executors, self._display = executors, display
        self._waiting = deque(tasks)
        self._parts_left = Counter((suite, file) for suite, batch, _ in self._waiting for file in batch.places)
        self._counts = Counter[str]()
        self._files = len(self._parts_left)
        self._lock, self._stop = threading.Lock(), threading.Event()

    def run(self) -> None:
        with ThreadPoolExecutor(len(self._executors)) as pool:
            try:
                for job in as_completed([pool.submit(self._work, executor) for executor in self._executors]):
                    job.result()
            except ProbeFailed as failed:
                advice = "Move the tests away from the package's source, or use --tests sdist."
                raise LeakmatrixError(failed.failure.reason, advice) from failed
            finally:
                self._stop.set()

    def _work(self, executor: Executor) -> None:
        with self._display.working_on("screening") as show, suppress(_Abandoned):
            while taken := self._take():
                self._screen(executor, show, *taken)

    def _take(self) -> Task | None:
        with self._lock:
            return self._waiting.popleft() if self._waiting else None

    def _screen(
        self, executor: Executor, show: Progress, suite: ReleaseSuite, batch: Batch, planned: PlannedCell
    ) -> None:
        def progress(text: str) -> None:
            if self._stop.is_set():
                raise _Abandoned
            show(text and f"{self._tally()}; {text}")

        def report(result: Screened) -> None:
            with self._lock:
                suite.record(result)
                self._counts[result.kind] += 1
            progress(f"{suite.version} {result.file}".strip())

        if isinstance(executor, RemoteExecutor):
            for result in executor.apply(partial(screen_batch, batch), planned, progress):
                report(result)
        else:
            assert isinstance(executor, LocalExecutor)
            screen_batch(batch, executor, planned, progress, report)
        with self._lock:
            for file in batch.places:
                self._parts_left[suite, file] -= 1
                if not self._parts_left[suite, file]:
                    suite.journals[file].add(None)

    def _tally(self) -> str:
        with self._lock:
            finished, counts = self._files - len(+self._parts_left), self._counts
            tests = f"{plural(counts.total(), 'test')}, {plural(counts['suspect'], 'suspect')}"
        return f"{finished} of {plural(self._files, 'file')}, {tests}"
