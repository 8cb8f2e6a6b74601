"""How long to look. A horizon is a number of steps and of seconds, and reaching any one of a set is enough."""

from leakmatrix.samples import Counter, Samples
from leakmatrix.verdict import thresholds
from leakmatrix.verdict.thresholds import Horizons


def progress(samples: Samples) -> tuple[int, float]:
    """The steps and the seconds of stepping, over all stages."""
    stages = [stage for stage in samples.stages if stage.steps]
    return sum(stage.steps[-1] for stage in stages), sum(stage.seconds[-1] for stage in stages)


def seconds_to(horizons: Horizons, samples: Samples) -> float:
    """A budget above the default is a wish to look longer, so it moves the horizons out in proportion."""
    scale = max(1.0, samples.budget / thresholds.DEFAULT_BUDGET)
    done, spent = progress(samples)
    pace = spent / done * (1 - 1e-9) if done else float("inf")
    # The slowest steps could not afford more of themselves as well.
    return min(
        max(steps * pace * (scale if steps > thresholds.LEAST_STEPS else 1), seconds * scale)
        for steps, seconds in horizons
    )


def has_reached(horizons: Horizons, samples: Samples) -> bool:
    return progress(samples)[1] >= seconds_to(horizons, samples)


def longest_flat() -> float:
    """In seconds. A noisy run goes on for as long, for a finer floor."""
    return thresholds.FLAT[-1][1]


def long(has_grown_little: bool) -> Horizons:
    """A little growth is what any table of recent strings does, so slow steps then get one more doubling."""
    *quick, (steps, seconds) = thresholds.LONG
    return (*quick, (steps, seconds * (2 if has_grown_little else 1)))


def seconds_for_flat(samples: Samples) -> float:
    """Memory that grows by the second needs seconds to show, however quick the steps are."""
    trace, waits = samples.stages[-1], [seconds_to(thresholds.FLAT, samples)]
    if samples.can_inspect:
        threads, children = (trace.counters.get(each, [0])[-1] for each in (Counter.THREADS, Counter.CHILDREN))
        has_busy_threads = threads > 1 and trace.parked_step < trace.steps[-1] / 2
        waits += [
            thresholds.BACKGROUND_SECONDS * (has_busy_threads or children > 0),
            thresholds.SLEEPER_SECONDS * (trace.has_sleeper and not samples.restrained),
            thresholds.CLOCKED_SECONDS * grows_by_the_clock(samples),
        ]
    return max(waits)


def grows_by_the_clock(samples: Samples) -> bool:
    return (samples.stages[-1].growth_per_skipped_minute or 0) >= thresholds.CLOCKED_BYTES


def awaits_the_clock(samples: Samples) -> bool:
    return grows_by_the_clock(samples) and samples.stages[-1].seconds[-1] < thresholds.CLOCKED_SECONDS


def is_long_enough_for_an_answer(samples: Samples) -> bool:
    """When the budget ends first, a shorter flat run is still an answer, with its floor and steps stated."""
    done, spent = progress(samples)
    steps, seconds = thresholds.FLAT[-1]
    return done >= thresholds.LEAST_FLAT_STEPS or (done >= steps and spent >= seconds)


def seconds_left(samples: Samples, *, extended: bool = False) -> float:
    """A budget that the user gave is never extended."""
    allowed, first = samples.budget, samples.traces[0]
    if not samples.is_budget_fixed:
        if len(first.steps) > 2:  # the first step may compile or load for minutes
            typical_step = (first.seconds[-1] - first.seconds[1]) / (first.steps[-1] - first.steps[1])
            allowed = max(allowed, first.seconds[1] + thresholds.LEAST_STEPS * typical_step)
        allowed *= thresholds.MOST_BUDGETS if extended else 1
    return allowed - sum(stage.wall_seconds for stage in samples.stages)
