"""How many steps to take before the next sample."""

import random

from leakmatrix.samples import COUNTS, Counter, Samples, Trace
from leakmatrix.verdict import thresholds

# Batches widen with the run, which gives about 22 rows for each doubling of it.
ROWS_PER_RUN = 32
# Stepping takes this many times as long as sampling.
STEPPING_PER_SAMPLE = 20
# Reading a fragmented heap costs more as it grows. Past the start, the rule's need for rows comes before that cost.
EARLY_SECONDS, FEWEST_ROWS_PER_RUN = 0.08, 9
# A runaway leak still gets this many rows before it has grown by too much.
ROWS_PER_RUNAWAY = 20
# Uneven batches keep the samples from falling on the same point of a sawtooth.
JITTER = (0.75, 1.25)


def max_growth(memory_limit: int) -> int:
    return min(thresholds.TOO_MUCH[Counter.HEAP], memory_limit // 2) // ROWS_PER_RUNAWAY


def next_batch(trace: Trace, seconds_left: float, memory_limit: int) -> int:
    done = trace.steps[-1]
    if done < thresholds.WARM_UP_STEPS and (done < 2 or _seconds_per_step(trace) > trace.sample_cost):
        return 1
    seconds_per_step = _seconds_per_step(trace)
    wanted = max(done / ROWS_PER_RUN, STEPPING_PER_SAMPLE * trace.sample_cost / seconds_per_step)
    if trace.seconds[-1] > EARLY_SECONDS:
        wanted = min(wanted, done / FEWEST_ROWS_PER_RUN)
    wanted *= random.Random(done).uniform(*JITTER)
    return max(1, int(min(wanted, done, seconds_left / seconds_per_step, *_steps_to_overgrow(trace, memory_limit))))


def even_batch(samples: Samples) -> int:
    """While a holder is restrained. It fills between readings, and its table would grow with a growing batch."""
    first, done = samples.traces[0], samples.stages[-1].steps[-1]
    wanted = first.steps[-1] / ROWS_PER_RUN / 2 * random.Random(done).uniform(*JITTER)
    if not samples.stages[-1].restraints.skipped_seconds:
        wanted = max(wanted, done / FEWEST_ROWS_PER_RUN)
    return max(1, int(min([wanted, *_steps_to_overgrow(first, samples.memory_limit)])))


def _seconds_per_step(trace: Trace) -> float:
    return max(1e-9, (trace.seconds[-1] - trace.seconds[-2]) / (trace.steps[-1] - trace.steps[-2]))


def _steps_to_overgrow(trace: Trace, memory_limit: int) -> list[float]:
    """For each counter that rose in both of the last two batches. A single rise is more often noise or warm-up."""
    allowed: list[float] = []
    if len(trace.steps) < 3:
        return allowed
    for counter in thresholds.DRIFT.keys() & trace.counters.keys():
        values, steps = trace.counters[counter], trace.steps
        rate = min((values[row] - values[row - 1]) / (steps[row] - steps[row - 1]) for row in (-1, -2))
        if rate > 0:
            room = thresholds.TOO_MUCH[counter] / ROWS_PER_RUNAWAY if counter in COUNTS else max_growth(memory_limit)
            allowed.append(room / rate)
    return allowed
