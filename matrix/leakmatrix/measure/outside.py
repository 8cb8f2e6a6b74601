"""Records any running program from outside. A step is one millisecond."""

import os
import time
from typing import Literal

import psutil

from leakmatrix.measure import tree
from leakmatrix.measure.gpu_memory import cuda_users, gpu_memory
from leakmatrix.samples import Counter, Reading, Trace

GPU_GAP_SECONDS = 1.0  # nvidia-smi takes a tenth of a second or more


class OutsideRecorder:
    def __init__(self, process: psutil.Process) -> None:
        self.trace = Trace()
        self.processes = [process]  # as of the last sample
        self.uses_gpu = False
        self.driver_scope: Literal["", "process", "device"] = ""
        self._gpu_bytes, self._gpu_due = 0, 0.0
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
        reading |= self._read_gpu()
        if not any(tree.each([root], _is_alive)):
            return False
        seconds = self.clock() if self.trace.steps else 0.0
        self.trace.steps.append(round(1000 * seconds))
        self.trace.collected.append(0)
        for counter, value in reading.items():
            self.trace.counters.setdefault(counter, [0] * (len(self.trace.steps) - 1)).append(value)
        self.trace.seconds.append(round(seconds, 3))
        self.trace.wall_seconds = self.trace.seconds[-1]
        return True

    def _read_gpu(self) -> Reading:
        if self.clock() >= self._gpu_due:
            users = cuda_users([each.pid for each in self.processes])
            self.uses_gpu |= bool(users)
            self._gpu_due = self.clock() + GPU_GAP_SECONDS
            found = gpu_memory(users) if users else None
            # The whole device's figure is no stand-in for a worker that is being replaced.
            if found and (self.driver_scope, found.scope) != ("process", "device"):
                if found.scope != self.driver_scope:
                    self.trace.counters.pop(Counter.DRIVER, None)
                self.driver_scope, self._gpu_bytes = found
        return {Counter.DRIVER: self._gpu_bytes} if self.driver_scope else {}

    def keep_until(self, seconds: float) -> None:
        """Also drops a row that was interrupted."""
        trace, rows = self.trace, sum(each <= seconds for each in self.trace.seconds)
        for column in (trace.steps, trace.collected, *trace.counters.values()):
            del column[max(1, rows) :]
        del trace.seconds[max(1, rows) :]


def _is_alive(process: psutil.Process) -> bool:
    return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
