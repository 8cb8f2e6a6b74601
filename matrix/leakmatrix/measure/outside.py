"""Records any running program from outside. A step is one millisecond."""

import os
import time

import psutil

from leakmatrix.measure import tree
from leakmatrix.samples import Counter, Reading, Trace


class OutsideRecorder:
    def __init__(self, process: psutil.Process) -> None:
        self.trace = Trace()
        self.processes = [process]  # as of the last sample
        self._tree = tree.Tree(process)
        self._started = time.monotonic()

    def clock(self) -> float:
        return time.monotonic() - self._started

    def sample(self) -> bool:
        """False once the program has ended."""
        root = self._tree.root
        processes = self.processes = [each for each in (root, *self._tree.descendants()) if each.pid != os.getpid()]
        reading: Reading = {
            Counter.RSS: tree.resident(processes),
            Counter.DESCRIPTORS: tree.descriptors(processes),
            Counter.THREADS: tree.threads(processes),
            Counter.CHILDREN: len(processes) - 1,
        }
        if psutil.LINUX:  # it goes on growing when the machine swaps and RSS cannot
            reading[Counter.MAPPED] = sum(tree.each(processes, lambda process: process.memory_info().data))
        if not any(tree.each([root], _is_alive)):
            return False
        seconds = self.clock() if self.trace.steps else 0.0
        self.trace.steps.append(round(1000 * seconds))
        self.trace.collected.append(0)
        for counter, value in reading.items():
            self.trace.counters.setdefault(counter, []).append(value)
        self.trace.seconds.append(round(seconds, 3))
        self.trace.wall_seconds = self.trace.seconds[-1]
        return True

    def keep_until(self, seconds: float) -> None:
        """Also drops a row that was interrupted."""
        trace, rows = self.trace, sum(each <= seconds for each in self.trace.seconds)
        for column in (trace.steps, trace.collected, *trace.counters.values()):
            del column[max(1, rows) :]
        del trace.seconds[max(1, rows) :]


def _is_alive(process: psutil.Process) -> bool:
    return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
