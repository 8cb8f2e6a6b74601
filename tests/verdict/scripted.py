"""Samples from a formula, paced and stopped as a real trial is."""

from matrix.running import pacing
from matrix.samples import Counter, Samples, Trace
from matrix.verdict.evidence import Evidence

KIB, MIB = 1 << 10, 1 << 20
BASE = 20 * MIB


def run(step_seconds=1e-5, budget=120.0, outside=False, **counters):
    """Each counter is a function of the step. A leak gets its second process."""
    samples = Samples(budget=budget, allocator="glibc", objects_in_heap=True, outside=outside)
    first = _trace(samples, counters, step_seconds, budget, lambda e: e.leaks() or e.is_flat_for_long_enough())
    if (leaks := Evidence(samples, first).leaks()) and not outside:
        _trace(
            samples, counters, step_seconds, budget - first.seconds[-1], lambda e: e.confirms(leaks, first.steps[-1])
        )
    return samples


def _trace(samples, counters, step_seconds, seconds, decided):
    trace, step = Trace(), 0
    samples.traces.append(trace)
    while True:
        trace.steps.append(step)
        trace.seconds.append(step * step_seconds)
        trace.wall_seconds = trace.seconds[-1]
        trace.collected.append(0)
        for name, value in counters.items():
            base = 8 if name in ("descriptors", "threads", "children") else BASE
            trace.counters.setdefault(Counter(name), []).append(base + round(value(step)))
        left = seconds - trace.seconds[-1]
        if left <= 0 or (step and decided(Evidence(samples, trace))):
            return trace
        step += pacing.next_batch(trace, 5e-4, left, 6 << 30)


def flat(step):
    return 0


def line(rate):
    return lambda step: rate * step


def cache(entry, entries):
    return lambda step: entry * min(step, entries)


def sawtooth(entry, period):
    return lambda step: entry * (step % period)


def total(*parts):
    return lambda step: sum(part(step) for part in parts)
