"""Carries out experiments in one fresh process, and records them as a `Trace`."""

import time
from typing import assert_never

from msgspec.structs import replace

from leakmatrix import experiments, units
from leakmatrix.measure.holding import HolderExperiments
from leakmatrix.measure.link import ProbeFailed
from leakmatrix.measure.pausing import Pauses
from leakmatrix.measure.process import INSPECTION_SECONDS, STEPPING, MeasuredProcess, Observation
from leakmatrix.measure.protocol import BurstEnd, Finished, Trimmed
from leakmatrix.measure.scanning import Scanner
from leakmatrix.samples import Burst, Counter, Reading, Samples, Trace
from leakmatrix.verdict import horizons, pacing

# Stop while there is still room for a last batch, a collection and the probe's teardown.
SAFE_SHARE_OF_MEMORY = 0.8
SAFE_LEVELS = {
    Counter.DESCRIPTORS: 12_000,
    Counter.THREADS: 3000,
    Counter.CHILDREN: 600,
    Counter.JAVA_HEAP: 256 << 20,  # half of the fixed heap that the JVM agent has
}
OUTSIDE_THE_WORKER = (Counter.CHILD_MEMORY, Counter.CHILD_RESIDENT, Counter.MEMORY_FILES)
TAMPERING = (experiments.TakeCensus, experiments.FindLimit, experiments.SkipMinutes)
DOING = {
    experiments.Advance: "measuring",
    experiments.RunBurst: "stepping without a drain",
    experiments.Trim: "trimming the heap",
    experiments.Pause: "pausing, to see what other programs do",
    experiments.ScanHeap: "scanning for lost memory",
    experiments.TakeCensus: "looking for what holds the memory",
    experiments.FindLimit: "looking for the holder's limit",
    experiments.Restrain: "measuring what else grows",
    experiments.SkipMinutes: "moving the clock forward",
}


class Recorder:
    """Adds a trace to `samples`. Every method raises `ProbeFailed` if the probe fails."""

    def __init__(self, process: MeasuredProcess, samples: Samples) -> None:
        """The process has been set up."""
        self.samples, self.trace, ready = samples, Trace(), process.ready
        self._process, self._pauses = process, Pauses(process)
        self._holders = HolderExperiments(process, self._pauses, self._observe)
        self._origin = (0, 0.0)  # the process's steps and seconds at this stage's first row
        self._scanner: Scanner | None = None
        self._started = process.started
        samples.traces.append(self.trace)
        samples.runtime, samples.allocator, samples.sync_call = ready.runtime, ready.allocator, ready.sync_call
        samples.objects_in_heap, samples.can_inspect = ready.objects_in_heap, ready.can_inspect
        samples.ends, samples.by_time = ready.ends, ready.by_time

    def describe(self, experiment: experiments.InProcess) -> str:
        left = horizons.seconds_left(self.samples)
        budget = f", {units.duration(left)} of the budget left" if left > 0 else ""
        return f"{DOING[type(experiment)]}, {self._process.steps:,} steps{budget}"

    def carry_out(self, experiment: experiments.InProcess) -> None:
        try:
            self._dispatch(experiment)
        except ProbeFailed as failed:
            # A workload need not survive being tampered with, and what it has shown so far still counts.
            has_run_out = failed.failure.kind == "ended" and isinstance(experiment, experiments.RunBurst)
            if not (isinstance(experiment, TAMPERING) or self.trace.limits or self.samples.restrained or has_run_out):
                raise
            self.trace.interrupted = failed.failure.kind
        self.trace.wall_seconds = round(time.monotonic() - self._started, 4)

    def _dispatch(self, experiment: experiments.InProcess) -> None:
        trace, holders = self.trace, self._holders
        if isinstance(experiment, TAMPERING):
            self._process.allow(INSPECTION_SECONDS)
        match experiment:
            case experiments.Advance():
                self._advance(experiment)
            case experiments.RunBurst():
                self._burst(experiment)
            case experiments.Trim():
                self._trim()
            case experiments.Pause():
                self._pause(experiment)
            case experiments.ScanHeap():
                self._scan(experiment)
            case experiments.TakeCensus():
                trace.censuses.append(holders.census(trace, experiment))
            case experiments.FindLimit():
                trace.limits.append(holders.find_limit(trace, experiment))
            case experiments.SkipMinutes():
                trace.growth_per_skipped_minute = holders.growth_per_skipped_minute()
            case experiments.Restrain():
                self.trace, self._started = Trace(restraints=experiment.restraints), time.monotonic()
                self.samples.restrained.append(self.trace)
            case _:
                assert_never(experiment)

    def finish(self) -> None:
        self._process.allow(0)
        if self.trace.interrupted not in ("", "raised", "missing_api"):
            return
        try:
            finished = self._process.ask("finish", Finished, "teardown")
        except ProbeFailed:
            if not any(stage.interrupted or stage.limits for stage in self.samples.stages):
                raise
        else:
            self.samples.warnings = self.samples.warnings or finished.warnings

    def _advance(self, advance: experiments.Advance) -> None:
        trace = self.trace
        self._holders.end_census()
        started = time.monotonic()
        seen = self._observe(advance.steps, thorough=advance.thorough)
        reading = self._holders.read_without(trace.restraints) if self.samples.restrained else seen.reading
        rows = len(trace.steps)
        if not rows:
            self._origin = (self._process.steps, self._process.seconds)
        # A device's counters appear with its first use; until then there was nothing on it.
        for counter in dict.fromkeys([*trace.counters, *reading]):
            trace.counters.setdefault(counter, [0] * rows).append(reading.get(counter, 0))
        trace.steps.append(self._process.steps - self._origin[0])
        trace.seconds.append(round(self._process.seconds - self._origin[1], 6))
        trace.collected.append(seen.sample.collected)
        if advance.thorough:
            trace.thorough_step = trace.steps[-1]
        if seen.sample.is_parked:
            trace.parked_step = trace.steps[-1]
        self._read_detail(force=trace.steps[-1] <= 1)
        cost = time.monotonic() - started - seen.sample.seconds
        # Falls at once and rises slowly, so that one slow collection does not thin out the samples.
        trace.sample_cost = round(min(cost, 1.5 * trace.sample_cost or cost), 6)
        trace.sampling_seconds = round(trace.sampling_seconds + cost, 4)

    def _observe(self, steps: int, *, thorough: bool = False) -> Observation:
        seen = self._process.advance(steps, pacing.max_growth(self.samples.memory_limit), thorough=thorough)
        sample, samples = seen.sample, self.samples
        samples.sync_call = sample.sync_call or samples.sync_call
        samples.driver_scope, samples.bundled = sample.driver_scope, sample.bundled
        samples.shares_shm = seen.survey.shares_shm
        self.trace.has_sleeper |= sample.has_sleeper or any(each.has_sleeper for each in seen.survey.python_children)
        self.trace.near_limit |= (
            sample.near_limit or self._process.link.is_near_quota or self._is_near_limit(seen.reading)
        )
        return seen

    def _burst(self, burst: experiments.RunBurst) -> None:
        self._process.allow(10 * burst.steps * self._process.seconds / self._process.steps)
        end = self._process.ask("burst", BurstEnd, STEPPING, steps=burst.steps, max_growth=burst.room)
        self.trace.bursts.append(
            Burst(
                steps=end.steps,
                drained=end.drained,
                collected=end.collected,
                drain_seconds=round(end.drain_seconds, 4),
                seconds=round(end.seconds, 4),
            )
        )

    def _pause(self, pause: experiments.Pause) -> None:
        before = self._observe(0).reading[pause.counter]
        self._process.link.sleep(pause.seconds)
        self.trace.idle_drift = self._observe(0).reading[pause.counter] - before

    def _trim(self) -> None:
        self._process.allow(0)
        self._read_detail(force=True)
        if self._process.ready.is_client:
            self.trace.trimmed = sum(self._process.inspect("trim"))
        else:
            self.trace.trimmed = self._process.ask("trim", Trimmed, "the trim").bytes

    def _scan(self, scan: experiments.ScanHeap) -> None:
        self._process.allow(INSPECTION_SECONDS)
        self._scanner = self._scanner or Scanner(self._process, self._pauses, self.trace.counters)
        found = self._scanner.scan(is_first=scan.is_first)
        if isinstance(found, str):
            self.trace.not_scanned = found
        else:
            self.trace.scans.append(replace(found, step=self.trace.steps[-1]))

    def _read_detail(self, *, force: bool) -> None:
        worker = self._process.worker
        if worker and not self._process.ready.is_client and (detail := worker.detail(force=force)):
            self.trace.detailed[self.trace.steps[-1]] = detail

    def _is_near_limit(self, reading: Reading) -> bool:
        # Forked children start out sharing their parent's pages, so only their growth counts.
        first = {counter: max(values[:2]) for counter, values in self.samples.traces[0].counters.items()}
        elsewhere = sum(
            reading[each] - first.get(each, reading[each]) for each in OUTSIDE_THE_WORKER if each in reading
        )
        return reading.get(Counter.RSS, 0) + elsewhere > SAFE_SHARE_OF_MEMORY * self.samples.memory_limit or any(
            reading.get(counter, 0) > safe for counter, safe in SAFE_LEVELS.items()
        )
