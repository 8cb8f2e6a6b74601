"""The experiments on what holds memory: finding holders, and keeping those with a limit out of the counters."""

from collections import Counter as Totals
from collections.abc import Callable
from typing import Any

import msgspec
from msgspec.structs import replace

from leakmatrix.experiments import FindLimit, TakeCensus
from leakmatrix.measure.counting import CensusTaker
from leakmatrix.measure.limits import LIFETIMES, LimitSearch, Undecided
from leakmatrix.measure.link import ProbeFailed
from leakmatrix.measure.pausing import Pauses
from leakmatrix.measure.process import INSPECTION_SECONDS, MeasuredProcess, Observation
from leakmatrix.samples import Census, Counter, Failure, Holder, Limit, Reading, Restraints, Trace

# A step may meet a connection that timed out while the clock moved.
FAILURES_AFTER_A_SKIP = 3
# Expired entries go at the next use, and a service's next request may reach another of its workers.
PURGING_STEPS, PURGING_SECONDS = 8, 0.1
SKIPS = 5
# A service's batch is one connection, to one worker. A holder is known only in the workers where it was seen to grow.
SERVICE_BATCHES = 32
LIVE = (Counter.HEAP, Counter.CHILD_MEMORY, Counter.PRIVATE, Counter.MEMORY_FILES)


class HolderExperiments:
    def __init__(self, process: MeasuredProcess, pauses: Pauses, observe: Callable[[int], Observation]) -> None:
        self._process, self._observe, self._taker = process, observe, CensusTaker(process, pauses)
        self._pids: set[int] = set()  # of the processes that have a holder
        self._is_counting = False

    def census(self, trace: Trace, asked: TakeCensus) -> Census:
        first = self._process.steps
        if not asked.steps:
            self.end_census()
        has_connections = self._process.ready.is_client and not self._process.ready.by_time
        batch = max(1, asked.steps // SERVICE_BATCHES) if has_connections else asked.steps
        while asked.steps and self._process.steps < first + asked.steps and not trace.near_limit:
            self._observe(min(batch, first + asked.steps - self._process.steps))
        steps = self._process.steps - first
        self.restrain(trace.restraints)
        self._is_counting = True
        found = {pid: self._holders_in(pid, asked.by_weight) for pid in self._process.inspect("prepare_census")}
        if steps:
            largest = max((holder.bytes for each in found.values() for holder in each), default=0)
            # Every process has something that grows by a few bytes now and then.
            least = min(largest // 10, steps)
            self._pids.update(pid for pid, each in found.items() if any(holder.bytes > least for holder in each))
        holders = _merged([holder for each in found.values() for holder in each])
        return Census(
            after_row=len(trace.steps) - 1, steps=steps, holders=holders, depth=asked.depth, by_weight=asked.by_weight
        )

    def _holders_in(self, pid: int, by_weight: bool) -> list[Holder]:
        self._process.allow(INSPECTION_SECONDS)
        try:
            if by_weight:
                return msgspec.convert(self._process.inspect_one(pid, "weigh_names"), list[Holder])
            return self._taker.holders(pid)
        except ProcessLookupError:
            return []

    def end_census(self) -> None:
        if self._is_counting:
            self._taker.forget()
            self._process.inspect("end_census")
            self._is_counting = False

    def find_limit(self, trace: Trace, asked: FindLimit) -> Limit:
        def step(steps: int) -> None:
            if trace.near_limit:
                raise Undecided("the process came too near a limit, such as --memory")
            self._observe(steps)

        self.end_census()
        limit = LimitSearch(self._process, asked, step, self._skip, trace.restraints.factors).run()
        self._ask("scale", factors=trace.restraints.factors)
        return limit

    def restrain(self, restraints: Restraints) -> None:
        """Before a reading."""
        if restraints.factors:
            self._ask("scale", factors=restraints.factors)
        if restraints.skipped_seconds:
            self._skip(restraints.skipped_seconds)
        if restraints.emptied:
            self._ask("empty", paths=restraints.emptied)

    def read_without(self, restraints: Restraints) -> Reading:
        """The counters, less the holders that have a limit."""
        self.restrain(restraints)
        reading = Totals(self._observe(0).reading)
        if restraints.buffers:
            reading[Counter.PRIVATE] -= sum(self._ask("written", paths=restraints.buffers))
        for place, weights in enumerate(self._ask("weigh", paths=restraints.weighed) if restraints.weighed else []):
            if None in weights:
                raise ProbeFailed(Failure(kind="raised", reason="A holder could not be weighed."))
            heap = Counter.CHILD_MEMORY if place and not self._process.ready.is_client else Counter.HEAP
            for name, size in (each for weight in weights for each in weight.items()):
                if (counter := heap if name == "heap" else Counter(name)) in reading:
                    reading[counter] -= size
        return dict(reading)

    def growth_per_skipped_minute(self) -> int:
        def live(steps: int = 0) -> int:
            reading = self._observe(steps).reading
            return sum(reading.get(counter, 0) for counter in LIVE)

        self.end_census()
        self._pids = set()
        rises: list[int] = []
        self._skip(LIFETIMES[0], steps=1)
        level = live()
        while len(rises) < SKIPS and min(rises, default=1) > 0:
            # A buffer that is filling rises at every step, whatever the time is.
            without = live(1)
            self._skip(LIFETIMES[0], steps=1)
            usual, level = max(0, without - level), live()
            rises.append(level - without - usual)
        return min(rises)

    def _skip(self, seconds: float, steps: int = 0) -> None:
        process = self._process
        process.inspect("skip", seconds=seconds, pids=list(self._pids))
        affordable = int(PURGING_SECONDS * process.steps / max(1e-9, process.seconds))
        for failures in range(FAILURES_AFTER_A_SKIP + 1):
            try:
                self._observe(steps or max(1, min(PURGING_STEPS, affordable)))
                return
            except ProbeFailed as failed:
                if failures == FAILURES_AFTER_A_SKIP or failed.failure.kind != "raised":
                    raise

    def _ask(self, action: str, **arguments: object) -> list[Any]:
        return self._process.inspect("holder", action=action, arguments=arguments)


def _merged(holders: list[Holder]) -> list[Holder]:
    """The workers of a service each have their own copy of a holder."""
    merged: dict[str, Holder] = {}
    for holder in holders:
        other = merged.get(holder.path, Holder(path=holder.path, bytes=0))
        sizes = ("bytes", "total", "weight", "entries", "fill", "limit")
        merged[holder.path] = replace(holder, **{name: getattr(holder, name) + getattr(other, name) for name in sizes})
    return sorted(merged.values(), key=lambda holder: -holder.bytes)
