"""Scans an agent's processes for lost blocks."""

from collections import Counter as Totals
from collections.abc import Collection

from leakmatrix.measure.pausing import DOING, Pauses
from leakmatrix.measure.process import MeasuredProcess
from leakmatrix.measure.protocol import Scannable
from leakmatrix.samples import Counter, Scan
from leakmatrix.snapshot.losses import LossScanner
from leakmatrix.snapshot.memory import Unreadable

MOST_PROCESSES = 9


class Scanner:
    def __init__(self, process: MeasuredProcess, pauses: Pauses, counters: Collection[Counter]) -> None:
        """`counters` are those that are read. A library's allocator with no statistics shows only as pages."""
        self._process, self._pauses = process, pauses
        self._of_bundled = next((each for each in (Counter.BUNDLED, Counter.PRIVATE) if each in counters), Counter.HEAP)
        self._scanners: dict[int, LossScanner] = {}

    def scan(self, *, is_first: bool) -> Scan | str:
        """Or why none could be made."""
        process = self._process
        with_worker = process.prepare_worker_for_scan()
        ready = process.ask("prepare_children", Scannable, DOING)
        if is_first:
            self._scanners = {}
        lost, alike, types, blocks = Totals[Counter](), Totals[Counter](), Totals[str](), []
        problem = "no process uses glibc's allocator"
        for pid in ([ready.worker] * with_worker + ready.children)[:MOST_PROCESSES]:
            try:
                found = self._pauses.read(pid, self._scanners.setdefault(pid, LossScanner()).scan)
            except Unreadable as error:
                problem = str(error)
                continue
            is_worker = pid == ready.worker or process.ready.is_client
            counters = (Counter.HEAP, self._of_bundled) if is_worker else (Counter.CHILD_MEMORY,) * 2
            for counter, amount in zip(counters, (found.heap, found.bundled), strict=True):
                lost[counter] += amount.lost
                alike[counter] += amount.alike
            types.update(found.types)
            blocks.append(found.blocks)
        if not blocks:
            return problem
        return Scan(
            step=process.steps,
            is_first=is_first,
            lost=dict(+lost),
            alike=dict(+alike),
            blocks=sum(blocks),
            types=dict(types),
        )
