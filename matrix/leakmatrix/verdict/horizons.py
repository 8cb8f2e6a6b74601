"""How long to look. A cache that is still filling is a leak in every respect but its end."""

from leakmatrix.samples import Counter, Samples, Trace
from leakmatrix.verdict import thresholds
from leakmatrix.verdict.thresholds import Horizons


def seconds_for_a_leak(samples: Samples, trace: Trace) -> float:
    needed = _seconds_needed(thresholds.LEAK, samples, trace)
    steps, seconds = thresholds.PAST_KNOWN_CACHES
    past_caches = steps * _pace(trace)
    return max(needed, past_caches) if not samples.outside and past_caches <= seconds * _scale(samples) else needed


def outlasts_known_caches(samples: Samples, trace: Trace) -> bool:
    return _stepped(trace)[1] >= seconds_for_a_leak(samples, trace)


def has_used_its_time(horizons: Horizons, samples: Samples, trace: Trace) -> bool:
    """Whether looking longer is no longer worth it, or no longer possible."""
    if samples.outside or samples.runtime == "jvm":
        return True
    is_late = trace.wall_seconds >= thresholds.STEPPING_SHARE * samples.budget
    return is_late or _stepped(trace)[1] >= _seconds_needed(horizons, samples, trace)


def could_outlast_a_small_cache(samples: Samples, trace: Trace, bytes_per_step: float) -> bool:
    """Whether it has grown by so little that more steps may yet see it stop, and there is time for them."""
    steps = trace.steps[-1]
    is_small = steps < thresholds.SMALL_CACHE_STEPS and 0 < bytes_per_step * steps < thresholds.PLATEAU
    allowed = trace.wall_seconds + seconds_left(samples, extended=True)
    return samples.can_inspect and is_small and trace.wall_seconds < thresholds.STEPPING_SHARE * allowed


def seconds_for_flat(samples: Samples, trace: Trace) -> float:
    """Memory that grows by the second needs seconds to show, however quick the steps are."""
    waits = [_seconds_needed(thresholds.FLAT, samples, trace)]
    if samples.can_inspect:
        threads, children = (trace.counters.get(each, [0])[-1] for each in (Counter.THREADS, Counter.CHILDREN))
        is_clocked = (trace.growth_per_skipped_minute or 0) >= thresholds.CLOCKED_BYTES
        waits += [
            thresholds.BACKGROUND_SECONDS * (threads > 1 or children > 0),
            thresholds.SLEEPER_SECONDS * trace.has_sleeper,
            thresholds.CLOCKED_SECONDS * is_clocked,
        ]
    return max(waits)


def is_long_enough_for_an_answer(samples: Samples, trace: Trace) -> bool:
    """When the budget ends first, a shorter flat run is still an answer, with its floor and steps stated."""
    if samples.outside:
        return trace.seconds[-1] >= thresholds.OUTSIDE[0][1]
    steps, seconds = thresholds.FLAT[-1]
    return trace.steps[-1] >= thresholds.LEAST_FLAT_STEPS or (trace.steps[-1] >= steps and trace.seconds[-1] >= seconds)


def seconds_left(samples: Samples, *, extended: bool = False) -> float:
    """A budget that the user gave is never extended."""
    allowed, first = samples.budget, samples.traces[0]
    if not samples.is_budget_fixed and not samples.outside:
        if len(first.steps) > 2:  # the first step may compile or load for minutes
            typical_step = (first.seconds[-1] - first.seconds[1]) / (first.steps[-1] - first.steps[1])
            allowed = max(allowed, first.seconds[1] + thresholds.LEAST_STEPS * typical_step)
        allowed *= thresholds.MOST_BUDGETS if extended else 1
    return allowed - sum(trace.wall_seconds for trace in samples.traces)


def _seconds_needed(horizons: Horizons, samples: Samples, trace: Trace) -> float:
    scale = _scale(samples)
    # The slowest steps could not afford more of themselves as well.
    scaled = [
        (steps if steps < thresholds.LEAST_STEPS else steps * scale, seconds * scale)
        for steps, seconds in (thresholds.OUTSIDE if samples.outside else horizons)
    ]
    return min(max(steps * _pace(trace), seconds) for steps, seconds in scaled)


def _scale(samples: Samples) -> float:
    """A budget above the default is a wish to look longer, so it moves the horizons out in proportion."""
    return max(1.0, samples.budget / thresholds.DEFAULT_BUDGET)


def _pace(trace: Trace) -> float:
    steps, seconds = _stepped(trace)
    return seconds / steps * (1 - 1e-9) if steps else float("inf")


def _stepped(trace: Trace) -> tuple[int, float]:
    last = trace.releases[-1] if trace.releases else None
    return (last.step, last.seconds) if last else (trace.steps[-1], trace.seconds[-1])
