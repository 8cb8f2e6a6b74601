"""Samples from a formula, in answer to the experiments that the real rule asks for."""

from leakmatrix import experiments
from leakmatrix.samples import Burst, Census, Counter, Samples, Scan, Trace
from leakmatrix.verdict.judgement import Judgement
from leakmatrix.verdict.rule import what_next

KIB, MIB = 1 << 10, 1 << 20
BASE = 20 * MIB


def run(
    step_seconds=1e-5,
    budget=None,
    lost=None,
    wanted_floor=None,
    lost_from=Counter.HEAP,
    per_minute=0,
    slowdown=1,
    **counters,
):
    """Each counter is a function of the step. `lost` is what scans find; without it, nothing can be inspected."""
    trace = Trace(sample_cost=5e-4)
    samples = Samples(
        traces=[trace],
        budget=budget or 120.0,
        is_budget_fixed=budget is not None,
        memory_limit=6 << 30,
        allocator="glibc",
        objects_in_heap=True,
        can_inspect=lost is not None,
        is_confined=True,
        wanted_floor=wanted_floor,
    )
    while not isinstance(asked := what_next(samples), Judgement):
        match asked:
            case experiments.Advance():
                _add_row(trace, asked, step_seconds, counters)
                trace.wall_seconds = slowdown * trace.seconds[-1]
            case experiments.ScanHeap():
                _add_scan(trace, asked, lost, Counter.CHILD_MEMORY if "child_memory" in counters else lost_from)
            case experiments.Trim():
                trace.trimmed = 0
            case experiments.RunBurst():
                trace.bursts.append(Burst(steps=asked.steps, drained=0))
            case experiments.SkipMinutes():
                trace.growth_per_skipped_minute = per_minute
            case experiments.TakeCensus():
                trace.censuses.append(Census(after_row=len(trace.steps) - 1, steps=asked.steps, depth=asked.depth))
            case experiments.Pause():
                trace.idle_drift = 0
            case _:
                raise AssertionError(asked)
    return samples


def _add_row(trace, advance, step_seconds, counters):
    step = advance.steps + (trace.steps[-1] if trace.steps else 0)
    trace.steps.append(step)
    trace.seconds.append(step * step_seconds)
    trace.collected.append(0)
    trace.thorough_step = step * advance.thorough
    for name, value in counters.items():
        base = 1 if name in ("descriptors", "threads", "children") else BASE
        trace.counters.setdefault(Counter(name), []).append(base + round(value(step)))


def _add_scan(trace, scan, lost, counter):
    step = trace.steps[-1]
    first = step if scan.is_first else max(each.step for each in trace.scans if each.is_first)
    found = {counter: round(lost(step) - lost(first))}
    trace.scans.append(Scan(step=step, is_first=scan.is_first, lost=found, alike=found, blocks=found[counter] // 32))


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
