"""Records one fresh process as a `Trace`."""

import time

import msgspec

from matrix.catalogue.model import Device, Proof
from matrix.measure import tree
from matrix.measure.link import Link
from matrix.measure.protocol import BurstEnd, Finished, Ready, Sample, Trimmed
from matrix.samples import Burst, Counter, Reading, Samples, Trace

# Stop while there is still room for a last batch, a collection and the probe's teardown.
SAFE_SHARE_OF_MEMORY = 0.8
SAFE_LEVELS = {
    Counter.DESCRIPTORS: 12_000,
    Counter.THREADS: 3000,
    Counter.CHILDREN: 600,
    Counter.JAVA_HEAP: 256 << 20,  # half of the fixed heap that the JVM agent has
}
STEPPING = "step or sync"


class Recorder:
    """Adds a trace to `samples`. Every method raises `ProbeFailed` if the probe fails, or passes `deadline`."""

    def __init__(self, link: Link, samples: Samples, deadline: float) -> None:
        self.deadline = deadline
        self.trace = Trace()
        self.sample_cost = 0.0
        self._link = link
        self._samples = samples
        self._worker: tree.Tree | None = None
        self._newest_pid = 0
        self._started = time.monotonic()
        samples.traces.append(self.trace)

    def setup(self, device: Device, version: str, proof: Proof | None) -> Ready:
        request = {"do": "setup", "device": device, "version": version, "proof": msgspec.to_builtins(proof)}
        ready = self._link.ask(request, Ready, "setup", self.deadline)
        samples = self._samples
        samples.runtime, samples.allocator, samples.sync_call = ready.runtime, ready.allocator, ready.sync_call
        samples.objects_in_heap = ready.objects_in_heap
        if self._link.family and (family := self._link.family.descendants(fresh=True)):
            self._worker = tree.Tree(family[0])
        return ready

    def advance(self, steps: int, max_growth: int, *, thorough: bool = False) -> None:
        started = time.monotonic()
        request = {"do": "advance", "steps": steps, "max_growth": max_growth, "thorough": thorough}
        sample = self._link.ask(request, Sample, STEPPING, self.deadline)
        reading = self._with_outside_view(sample.counters)
        self._append(sample, reading)
        self._samples.sync_call = sample.sync_call or self._samples.sync_call
        self._samples.driver_scope = sample.driver_scope
        self.trace.near_limit |= sample.near_limit or self._is_near_limit(reading)
        self._read_detail(force=self.trace.steps[-1] <= 1)
        cost = time.monotonic() - started - sample.seconds
        # Falls at once and rises slowly, so that one slow collection does not thin out the samples.
        self.sample_cost = min(cost, 1.5 * self.sample_cost or cost)
        self.trace.sampling_seconds = round(self.trace.sampling_seconds + cost, 4)
        self.trace.wall_seconds = round(time.monotonic() - self._started, 4)

    def burst(self, steps: int, max_growth: int) -> BurstEnd:
        request = {"do": "burst", "steps": steps, "max_growth": max_growth}
        end = self._link.ask(request, BurstEnd, STEPPING, self.deadline)
        self.trace.bursts.append(
            Burst(
                steps=end.steps, drained=end.drained, collected=end.collected, drain_seconds=round(end.drain_seconds, 4)
            )
        )
        return end

    def pause(self, seconds: float) -> None:
        """Whatever the whole device's figure does while the probe rests is another tenant's doing."""
        time.sleep(seconds)
        self.deadline += seconds
        sample = self._link.ask({"do": "advance", "steps": 0, "max_growth": 0}, Sample, STEPPING, self.deadline)
        self.trace.idle_drift = sample.counters[Counter.DRIVER] - self.trace.counters[Counter.DRIVER][-1]

    def trim(self) -> None:
        self._read_detail(force=True)
        self.trace.trimmed = self._link.ask({"do": "trim"}, Trimmed, "the trim", self.deadline).bytes

    def finish(self) -> None:
        finished = self._link.ask({"do": "finish"}, Finished, "teardown", self.deadline)
        self._samples.warnings = self._samples.warnings or finished.warnings
        self.trace.wall_seconds = round(time.monotonic() - self._started, 4)

    def _with_outside_view(self, inside: Reading) -> Reading:
        if not self._worker or not self._link.family:
            return inside
        worker, family = self._worker.root, self._link.family
        before, self._newest_pid = self._newest_pid, tree.newest_pid()
        may_have_changed = self._newest_pid != before or len(family.descendants()) > 1
        children = [process for process in family.descendants(fresh=may_have_changed) if process.pid != worker.pid]
        reading = {Counter.CHILDREN: len(children), Counter.CHILD_MEMORY: tree.resident(children)}
        if Counter.RSS not in inside:
            reading[Counter.RSS] = tree.resident([worker])
            reading[Counter.DESCRIPTORS] = tree.descriptors([worker])
            reading[Counter.THREADS] = tree.threads([worker])
        return reading | inside

    def _append(self, sample: Sample, reading: Reading) -> None:
        trace = self.trace
        rows = len(trace.steps)
        # A device's counters appear with its first use; until then there was nothing on it.
        for counter in dict.fromkeys([*trace.counters, *reading]):
            trace.counters.setdefault(counter, [0] * rows).append(reading.get(counter, 0))
        trace.steps.append(sample.steps + (trace.steps[-1] if rows else 0))
        trace.seconds.append(round(sample.seconds + trace.seconds[-1], 6) if rows else 0.0)
        trace.collected.append(sample.collected)

    def _read_detail(self, *, force: bool) -> None:
        if self._worker and (detail := self._worker.detail(force=force)):
            self.trace.detailed[self.trace.steps[-1]] = detail

    def _is_near_limit(self, reading: Reading) -> bool:
        children = self.trace.counters.get(Counter.CHILD_MEMORY, [0])
        # Forked children start out sharing their parent's pages, so only their growth counts.
        used = reading.get(Counter.RSS, 0) + children[-1] - max(children[:2])
        return used > SAFE_SHARE_OF_MEMORY * self._link.limits.memory or any(
            reading.get(counter, 0) > safe for counter, safe in SAFE_LEVELS.items()
        )
