"""Measures one cell: steps until the evidence decides, then runs the experiment that the evidence calls for."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from matrix.catalogue.model import Proof
from matrix.environment.model import Environment, Launch, Progress
from matrix.measure.link import Link, ProbeFailed
from matrix.measure.proof import check_release
from matrix.measure.protocol import Ready
from matrix.measure.recorder import Recorder
from matrix.running import pacing
from matrix.samples import Samples, Trace
from matrix.verdict import causes
from matrix.verdict.evidence import Evidence
from matrix.verdict.horizons import DEFAULT_BUDGET
from matrix.verdict.model import Growth
from matrix.verdict.rule import shares_the_device

# The budget ends between batches. A request that is still out this much later has hung.
GRACE_SECONDS = 15.0
# With no budget given, slow steps get room for the fewest that can show a leak and confirm it.
LEAST_STEPS = 80
# A cache that fills late in that budget gets up to this many budgets, to see what follows it.
BUDGETS_FOR_A_LATE_PLATEAU = 3
# And a second process gets this much of the first one's time: it may have the same cache to fill.
CONFIRMING_TIME = 1.5
# Bursts double until one piles up this much, or lasts long enough for what the earlier ones have shown.
BURST_BYTES = 256 << 20
QUIET_SECONDS, TELLING_SECONDS, UNCLEAR_SECONDS = 0.1, 1.0, 5.0
LEAST_BURSTS = 3

# Small Python objects go through malloc, where its books see them; and a freed block leaves those books at once,
# instead of waiting in a thread's cache.
EXACT_BOOKS = {"PYTHONMALLOC": "malloc", "GLIBC_TUNABLES": "glibc.malloc.tcache_count=0"}


@dataclass
class Trial:
    environment: Environment
    launch: Launch
    version: str
    proof: Proof | None
    budget: float | None
    progress: Progress
    ready: Ready = field(default_factory=Ready)

    def run(self) -> Samples:
        self._samples = Samples(budget=self.budget or DEFAULT_BUDGET)
        self._started = time.monotonic()
        self._end = self._started + self._samples.budget
        try:
            with self._fresh_process() as recorder:
                leaks = self._look(recorder)
            if leaks and self.budget is None:
                self._end = max(self._end, time.monotonic() + CONFIRMING_TIME * (time.monotonic() - self._started))
            if leaks and self._seconds_left() > 0:
                with self._fresh_process() as recorder:
                    self._confirm(recorder, leaks)
        except ProbeFailed as failed:
            self._samples.failure = failed.failure
        return self._samples

    def _look(self, recorder: Recorder) -> list[Growth]:
        evidence = Evidence(self._samples, recorder.trace)

        def decided() -> bool:
            if evidence.leaks():
                recorder.advance(1, pacing.max_growth(self.launch.limits.memory), thorough=True)
            return bool(evidence.leaks()) or evidence.is_flat_for_long_enough()

        def past_the_plateau() -> bool:
            return decided() or (evidence.is_settling() and not evidence.has_just_levelled())

        self._step_until(recorder, "measuring", decided)
        ran_out = self.budget is None and self._seconds_left() <= 0 and not recorder.trace.near_limit
        if ran_out and not evidence.leaks() and evidence.has_just_levelled():
            self._end = max(self._end, self._started + BUDGETS_FOR_A_LATE_PLATEAU * DEFAULT_BUDGET)
            recorder.deadline = max(recorder.deadline, self._end + GRACE_SECONDS)
            self._step_until(recorder, "measuring past a plateau", past_the_plateau)
        if leaks := evidence.leaks():
            self._rule_out_tenants(recorder, leaks)
        elif evidence.is_flat() or evidence.is_settling():
            recorder.trim()
            if self._samples.sync_call or causes.leaves_garbage(recorder.trace):
                self._run_bursts(recorder)
        return leaks

    def _confirm(self, recorder: Recorder, leaks: list[Growth]) -> None:
        evidence, steps = Evidence(self._samples, recorder.trace), self._samples.traces[0].steps[-1]

        def decided() -> bool:
            return evidence.confirms(leaks, steps) or (recorder.trace.steps[-1] >= 2 * steps and evidence.is_flat())

        self._step_until(recorder, "confirming", decided)
        self._rule_out_tenants(recorder, leaks)

    @contextmanager
    def _fresh_process(self) -> Iterator[Recorder]:
        self.progress("setting up")
        with self.environment.start(self.launch) as process:
            link = Link(process, self.launch.limits, waiting=lambda: self.progress(""))
            # A second setup may start just as the budget ends, and is as slow as the first.
            setup = sum(trace.wall_seconds - trace.seconds[-1] for trace in self._samples.traces)
            recorder = Recorder(link, self._samples, self._end + GRACE_SECONDS + setup)
            self.ready = recorder.setup(self.launch.device, self.version, self.proof)
            check_release(self.proof, self.ready.version)
            recorder.advance(0, 0)
            yield recorder
            recorder.deadline = max(recorder.deadline, time.monotonic() + GRACE_SECONDS)
            recorder.finish()

    def _step_until(self, recorder: Recorder, doing: str, decided: Callable[[], bool]) -> None:
        trace, memory = recorder.trace, self.launch.limits.memory
        # One step even if setup took the budget: a probe that cannot step is an error, not a matter of time.
        while (left := self._seconds_left()) > 0 or not trace.steps[-1]:
            recorder.advance(pacing.next_batch(trace, recorder.sample_cost, left, memory), pacing.max_growth(memory))
            self.progress(f"{doing}, {trace.steps[-1]:,} steps")
            if decided() or trace.near_limit:
                return
            seconds_per_step = trace.seconds[-1] / trace.steps[-1]
            if self.budget is None and trace.steps[-1] <= LEAST_STEPS:
                self._end = max(self._end, self._started + LEAST_STEPS * _typical_step(trace))
            recorder.deadline = max(recorder.deadline, self._end + GRACE_SECONDS + 2 * seconds_per_step)

    def _run_bursts(self, recorder: Recorder) -> None:
        """Even past the budget: without them, a backlog would pass for clean."""
        trace, steps = recorder.trace, 2
        seconds_per_step = trace.seconds[-1] / trace.steps[-1]
        room = min(2 * BURST_BYTES, self.launch.limits.memory // 8)
        while True:
            self.progress(f"{steps:,} steps without a drain")
            recorder.deadline = time.monotonic() + GRACE_SECONDS + 10 * steps * seconds_per_step
            burst = recorder.burst(steps, room)
            has_room = max(burst.drained, burst.collected) < room / 2 and burst.steps == steps < trace.steps[-1]
            if len(trace.bursts) >= LEAST_BURSTS and not (has_room and burst.seconds < _burst_seconds(trace)):
                return
            steps *= 2

    def _rule_out_tenants(self, recorder: Recorder, leaks: list[Growth]) -> None:
        if shares_the_device(self._samples, leaks) and recorder.trace.steps[-1]:
            self.progress("pausing, to see whether the device's figure rests")
            seconds = max(1.0, self._samples.traces[0].seconds[-1] / 2)
            recorder.pause(seconds)
            self._end += seconds

    def _seconds_left(self) -> float:
        return self._end - time.monotonic()


def _burst_seconds(trace: Trace) -> float:
    """On a busy machine a queue fills unevenly, so a drain that returns something without a trend gets longest."""
    if max(burst.drained for burst in trace.bursts) >= causes.PILE / 4:
        return TELLING_SECONDS if causes.backlog(trace) else UNCLEAR_SECONDS
    little_garbage = trace.bursts[-1].collected >= causes.OWN_GARBAGE and not causes.garbage(trace)
    return TELLING_SECONDS if little_garbage else QUIET_SECONDS


def _typical_step(trace: Trace) -> float:
    """Without the first, which may compile or load for minutes."""
    return (trace.seconds[-1] - trace.seconds[1]) / max(1, trace.steps[-1] - 1)
