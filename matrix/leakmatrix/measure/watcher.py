"""Records any running program from outside. A step is one millisecond."""

import os
import subprocess
import time
from bisect import bisect_left
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

import psutil
from msgspec.structs import replace

from leakmatrix import units
from leakmatrix.environment.interfaces import Progress
from leakmatrix.experiments import Wait
from leakmatrix.measure import access, tree
from leakmatrix.measure.gpu_memory import cuda_users, gpu_memory
from leakmatrix.measure.lookout import Lookout
from leakmatrix.measure.session import follow_the_rule
from leakmatrix.samples import METHOD, Counter, Reading, Samples, Trace
from leakmatrix.verdict.thresholds import DEFAULT_BUDGET
from leakmatrix.verdict.watched import DRIFT_BYTES, judge_watch, seconds_allowed

GPU_GAP_SECONDS = 1.0  # nvidia-smi takes a tenth of a second or more
SHUTDOWN_SECONDS = 1.0  # a program that is ending gives its memory back, which would hide how it grew
BARS, PROGRESS_WIDTH = "▁▂▃▄▅▆▇█", 16


@dataclass(frozen=True)
class Target:
    process: psutil.Process
    name: str  # a program's arguments may be secret, so only its name is kept
    arguments: Sequence[str]  # that make `watch` look at it again; empty if they would give a secret away
    limit: int | None = None
    is_container: bool = False
    child: subprocess.Popen[bytes] | None = None


def watch(
    target: Target, budget: float | None, limit: int | None, allow: tuple[str, ...], progress: Progress
) -> Samples:
    """Until the evidence decides, the budget is used, the program ends, or the user interrupts."""
    samples = Samples(
        outside=True,
        method=METHOD,
        allow=allow,
        budget=budget or DEFAULT_BUDGET,
        is_budget_fixed=bool(budget),
        memory_limit=psutil.virtual_memory().total,
    )
    watcher = _Watcher(target, limit, samples)
    with suppress(KeyboardInterrupt):
        watcher.carry_out(Wait(0))
        follow_the_rule(watcher, progress)
    watcher.finish()
    return samples


class _Watcher:
    def __init__(self, target: Target, limit: int | None, samples: Samples) -> None:
        self.samples, self.trace = samples, Trace()
        self._target, self._limit = target, limit
        self._processes = [target.process]  # as of the last row
        self._uses_gpu = self._has_ended = False
        self._gpu_bytes, self._gpu_due = 0, 0.0
        self._tree = tree.Tree(target.process)
        self._started = time.monotonic()
        self._lookout = Lookout(lambda: self._processes, self._clock)
        self._lookout.start()
        samples.traces.append(self.trace)

    def describe(self, experiment: Wait) -> str:
        trace, findings = self.trace, judge_watch(self.samples).findings
        left = units.duration(round(max(0, seconds_allowed(self.samples) - trace.seconds[-1])))
        state = f"{sparkline(trace, PROGRESS_WIDTH)} {units.size(trace.counters[Counter.RSS][-1])}, at most {left} left"
        return f"{state}. So far: {findings[0].reason.partition('. ')[0]}" if findings else state

    def carry_out(self, experiment: Wait) -> None:
        time.sleep(experiment.seconds)
        self._has_ended = not self._add_row()
        self._take_in_snapshots()

    def finish(self) -> None:
        """Also drops a row that was interrupted."""
        self._lookout.stop()
        trace, last = self.trace, self.trace.wall_seconds - SHUTDOWN_SECONDS * self._has_ended
        rows = max(1, sum(each <= last for each in trace.seconds))
        for column in (trace.steps, trace.collected, *trace.counters.values()):
            del column[rows:]
        del trace.seconds[rows:]
        if not self.samples.watch:
            self._take_in_snapshots()

    def _take_in_snapshots(self) -> None:
        target = self._target
        limit, used = (self._limit, 0) if self._limit else access.memory_limit(target.process.pid)
        self.samples.watch = replace(
            self._lookout.seen(),
            limit=limit or target.limit or 0,
            used=used,
            is_container=target.is_container,
            uses_gpu=self._uses_gpu,
            has_ended=self._has_ended,
            exit_code=target.child.poll() if target.child and self._has_ended else None,
        )

    def _clock(self) -> float:
        return time.monotonic() - self._started

    def _add_row(self) -> bool:
        """False once the program has ended."""
        root = self._tree.root
        processes = self._processes = [each for each in (root, *self._tree.descendants()) if each.pid != os.getpid()]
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
        seconds = self._clock() if self.trace.steps else 0.0
        self.trace.steps.append(round(1000 * seconds))
        self.trace.collected.append(0)
        for counter, value in reading.items():
            self.trace.counters.setdefault(counter, [0] * (len(self.trace.steps) - 1)).append(value)
        self.trace.seconds.append(round(seconds, 3))
        self.trace.wall_seconds = self.trace.seconds[-1]
        return True

    def _read_gpu(self) -> Reading:
        if self._clock() >= self._gpu_due:
            users = cuda_users([each.pid for each in self._processes])
            self._uses_gpu |= bool(users)
            self._gpu_due = self._clock() + GPU_GAP_SECONDS
            found = gpu_memory(users) if users else None
            # The whole device's figure is no stand-in for a worker that is being replaced.
            if found and (self.samples.driver_scope, found.scope) != ("process", "device"):
                if found.scope != self.samples.driver_scope:
                    self.trace.counters.pop(Counter.DRIVER, None)
                self.samples.driver_scope, self._gpu_bytes = found
        return {Counter.DRIVER: self._gpu_bytes} if self.samples.driver_scope else {}


def sparkline(trace: Trace, width: int) -> str:
    rows = (bisect_left(trace.steps, trace.steps[-1] * column // width) for column in range(1, width + 1))
    values = [trace.counters[Counter.RSS][row] for row in rows]
    low, span = min(values), max(max(values) - min(values), 2 * DRIFT_BYTES)
    return "".join(BARS[round((len(BARS) - 1) * (value - low) / span)] for value in values)


def _is_alive(process: psutil.Process) -> bool:
    return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
