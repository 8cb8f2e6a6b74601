"""The experiments on what holds memory. They move the clock and empty caches, which a probe need not survive."""

import time
from collections.abc import Callable

import msgspec
from msgspec.structs import replace

from leakmatrix.experiments import ReleaseHolders, SkipMinutes, TakeCensus, Wait
from leakmatrix.measure.link import ProbeFailed
from leakmatrix.measure.process import MeasuredProcess, Observation
from leakmatrix.measure.protocol import CensusAnswer
from leakmatrix.samples import Census, Counter, Holder, Reading, ReleaseCycle, Trace

MINUTE = 62.0  # with a margin for timers that fire late
POLL_SECONDS = 0.5
# A step may meet a connection that timed out in the skipped minute.
FAILURES_AFTER_A_SKIP = 3
# Expired entries go at the next use, and a service's next request may reach another of its workers.
PURGING_STEPS, PURGING_SECONDS = 8, 0.1
SKIPS = 5
LIVE = (Counter.HEAP, Counter.CHILD_MEMORY, Counter.PRIVATE, Counter.MEMORY_FILES)


class HolderExperiments:
    def __init__(self, process: MeasuredProcess, trace: Trace, observe: Callable[[int], Observation]) -> None:
        self._process, self._trace, self._observe = process, trace, observe
        self._pids: list[int] = []  # of the processes that have a holder
        self._is_counting = False
        self.is_alive = True

    def carry_out(self, experiment: TakeCensus | ReleaseHolders | SkipMinutes) -> None:
        try:
            if isinstance(experiment, TakeCensus):
                self._census(experiment)
            elif isinstance(experiment, ReleaseHolders):
                self._release(experiment)
            else:
                self._skip_minutes()
        except ProbeFailed as failed:
            self._trace.interrupted = failed.failure.kind
            self.is_alive = failed.failure.kind in ("raised", "missing_api")

    def end_census(self) -> None:
        if self._is_counting:
            self._process.inspect("end_census")
            self._is_counting = False

    def _census(self, asked: TakeCensus) -> None:
        waited_for, first = 0, self._process.steps
        if not asked.steps:
            self.end_census()
        if asked.skip_time:
            waited_for = self._let_a_minute_pass((), asked.wait)
        self._run(asked.steps)
        self._is_counting = True
        answers = msgspec.convert(self._process.inspect("census"), list[CensusAnswer])
        if asked.steps and not asked.skip_time:
            largest = max((holder.bytes for answer in answers for holder in answer.holders), default=0)
            # Every process has something that grows by a few bytes now and then.
            least = min(largest // 10, asked.steps)
            self._pids = [each.pid for each in answers if any(holder.bytes > least for holder in each.holders)]
        self._trace.censuses.append(
            Census(
                after_row=len(self._trace.steps) - 1,
                steps=self._process.steps - first,
                holders=_merged([holder for answer in answers for holder in answer.holders]),
                skipped_time=asked.skip_time,
                has_sleeper=any(answer.has_sleeper for answer in answers if answer.pid in self._pids),
                waited_for=waited_for,
            )
        )

    def _release(self, asked: ReleaseHolders) -> None:
        self.end_census()
        before = self._run(asked.steps)
        self._let_a_minute_pass(asked.caches, asked.wait)
        left = self._observe(0).reading
        self._trace.releases.append(
            ReleaseCycle(
                step=self._process.steps,
                seconds=round(self._process.seconds, 6),
                returned=before[asked.counter] - left[asked.counter],
                left=left,
            )
        )

    def _skip_minutes(self) -> None:
        self.end_census()
        self._pids = []
        rises: list[int] = []
        self._let_a_minute_pass((), None, purging_steps=1)
        level = _live(self._observe(0))
        while len(rises) < SKIPS and min(rises, default=1) > 0:
            # A buffer that is filling rises at every step, whatever the time is.
            without = _live(self._observe(1))
            self._let_a_minute_pass((), None, purging_steps=1)
            usual, level = max(0, without - level), _live(self._observe(0))
            rises.append(level - without - usual)
        self._trace.growth_per_skipped_minute = min(rises)

    def _run(self, steps: int) -> Reading:
        end = self._process.steps + steps
        while True:
            reading = self._observe(end - self._process.steps).reading
            if self._process.steps >= end or self._trace.near_limit:
                return reading

    def _let_a_minute_pass(self, caches: tuple[str, ...], wait: Wait | None, purging_steps: int = 0) -> int:
        """Gives the bytes that came back during a real wait."""
        process = self._process
        waited_for = self._wait(wait) if wait else 0
        process.inspect("release", caches=caches, seconds=MINUTE, pids=self._pids)
        affordable = int(PURGING_SECONDS * process.steps / max(1e-9, process.seconds))
        for failures in range(FAILURES_AFTER_A_SKIP + 1):
            try:
                self._observe(purging_steps or max(1, min(PURGING_STEPS, affordable)))
                break
            except ProbeFailed as failed:
                if failures == FAILURES_AFTER_A_SKIP or failed.failure.kind != "raised":
                    raise
        return waited_for

    def _wait(self, wait: Wait) -> int:
        end = time.monotonic() + MINUTE
        first = previous = self._observe(0).reading[wait.counter]
        while time.monotonic() < end:
            self._process.link.sleep(POLL_SECONDS)
            now = self._observe(0).reading[wait.counter]
            if first - now >= wait.enough and now >= previous:
                break
            previous = now
        return first - previous


def _live(seen: Observation) -> int:
    return sum(seen.reading.get(counter, 0) for counter in LIVE)


def _merged(holders: list[Holder]) -> list[Holder]:
    """The workers of a service each have their own copy of a holder."""
    merged: dict[str, Holder] = {}
    for holder in holders:
        other = merged.get(holder.path, Holder(path=holder.path, bytes=0))
        merged[holder.path] = replace(
            other,
            bytes=other.bytes + holder.bytes,
            total=other.total + holder.total,
            fill=other.fill + holder.fill,
            limit=other.limit + holder.limit,
        )
    return sorted(merged.values(), key=lambda holder: -holder.bytes)
