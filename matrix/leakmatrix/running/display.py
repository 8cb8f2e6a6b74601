"""Progress on standard error: live lines on a terminal, plain ones in a log."""

import sys
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Protocol

from leakmatrix import units
from leakmatrix.environment.interfaces import Progress
from leakmatrix.plan.cells import PlannedCell
from leakmatrix.results.cell import Cell
from leakmatrix.results.redaction import Redactor
from leakmatrix.text import printable

LOG_EVERY_SECONDS = 10
REUSED = "reused"
LONGER = "measured for longer"  # such a cell has been counted already


class Display(Protocol):
    def working_on(self, subject: PlannedCell | str) -> AbstractContextManager[Progress]: ...

    def finished(self, cell: Cell, note: str) -> None: ...


def say(text: str) -> None:
    print(printable(text), file=sys.stderr, flush=True)


@contextmanager
def display(total: int | None) -> Iterator[Display]:
    if not sys.stderr.isatty():
        yield _Log(total)
        return
    live = _Live(total)
    with live.bars:
        yield live


class _Log:
    def __init__(self, total: int | None) -> None:
        self._total = total
        self._done = 0
        self._measured = 0  # those of them that took any time
        self._started = self._latest = time.monotonic()

    @contextmanager
    def working_on(self, subject: PlannedCell | str) -> Iterator[Progress]:
        latest, said = "", time.monotonic()

        def show(text: str) -> None:
            nonlocal latest, said
            latest = text or latest
            if time.monotonic() - said > LOG_EVERY_SECONDS:
                said = time.monotonic()
                say(f"    {_name(subject)}: {latest}{self._time_left()}")

        yield show

    def finished(self, cell: Cell, note: str) -> None:
        self._done += not note.startswith(LONGER)
        if note != REUSED and cell.samples.traces:
            self._measured, self._latest = self._measured + 1, time.monotonic()
        for sentence in cell.adjustments:
            say(f"    {cell.package} {cell.version}: {sentence}")
        if self._total != 1 or note == REUSED:
            count = f"{self._done}/{self._total}" if self._total else f"{self._done}"
            rate = f", {units.size(cell.bytes_per_step)} per step" if cell.bytes_per_step else ""
            device = f" on {cell.device}" * (cell.device != "cpu")
            note = note and f" ({note})"
            name = f"{cell.package} {cell.version} {cell.probe}{device}"
            say(f"[{count}] {name}: {cell.verdict}{rate}{note}{self._time_left()}")

    def _time_left(self) -> str:
        """If the remaining cells take as long as those that were measured so far."""
        if not (self._total and self._measured and self._done < self._total):
            return ""
        each = (self._latest - self._started) / self._measured
        seconds = each * (self._total - self._done) - min(each / 2, time.monotonic() - self._latest)
        return f"; about {units.duration(seconds)} left in all"


class _Live(_Log):
    def __init__(self, total: int | None) -> None:
        from rich.console import Console
        from rich.progress import Progress as Bars
        from rich.progress import SpinnerColumn, TextColumn, TimeElapsedColumn

        super().__init__(total)
        columns = (SpinnerColumn(), TimeElapsedColumn(), TextColumn("{task.description}", markup=False))
        self.bars = Bars(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False)

    @contextmanager
    def working_on(self, subject: PlannedCell | str) -> Iterator[Progress]:
        name = printable(_name(subject))
        task = self.bars.add_task(name, total=None)

        def show(text: str) -> None:
            if text:
                self.bars.update(task, description=f"{name}: {printable(text)}{self._time_left()}")

        try:
            yield show
        finally:
            self.bars.remove_task(task)


def _name(subject: PlannedCell | str) -> str:
    if isinstance(subject, str):
        return subject
    probe = Redactor(subject).name(subject.probe.name)
    return " ".join(filter(None, (subject.release.package, subject.release.version, probe)))
