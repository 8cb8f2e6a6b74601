"""From samples to a verdict, with the sentences that go with it."""

import math

from matrix import units
from matrix.samples import COUNTS, Counter, Samples, Trace
from matrix.verdict import causes, horizons
from matrix.verdict.evidence import DRIFTS_TO_LEAK, GROWTH_SHARE, Evidence
from matrix.verdict.gauges import PLACES
from matrix.verdict.model import Growth, Judgement, Verdict
from matrix.verdict.trend import SIGMAS, Series
from matrix.verdict.wording import Wording

# A leak needs its horizon, then a second process; either may run slower than the first try did.
BUDGET_MARGIN = 2.5
# No more heap than this beside a leaked mapping is only the object that holds it.
HANDLE_BYTES = 1024
MAPPINGS = (Counter.MAPPED, Counter.SHARED)


def judge(samples: Samples) -> Judgement:
    steps = samples.traces[0].steps[-1] if samples.traces and samples.traces[0].steps else 0
    if failure := samples.failure:
        verdict = Verdict.UNAVAILABLE if failure.kind == "unavailable" else Verdict.ERROR
        return Judgement(verdict=verdict, reason=failure.reason, advice=failure.advice, steps=steps)
    if not steps:
        return _inconclusive(samples, "The budget ended before the first step.")
    evidence = Evidence(samples, samples.traces[0])
    if leaks := evidence.leaks():
        return _doubt(samples, leaks) or _leak(samples, leaks)
    if (evidence.is_flat() or evidence.is_settling()) and horizons.reached(
        horizons.LEAST_FLAT, samples, evidence.trace
    ):
        if any(Evidence(samples, trace).leaks() for trace in samples.traces[1:]):
            return _inconclusive(samples, "One process stayed flat, but a second one kept growing.")
        return _not_a_leak(evidence)
    return _undecided(evidence)


def _doubt(samples: Samples, leaks: list[Growth]) -> Judgement | None:
    first, *others = samples.traces
    growth = Wording(samples).growth(leaks)
    if shares_the_device(samples, leaks) and any(trace.idle_drift != 0 for trace in samples.traces):
        return _inconclusive(
            samples,
            f"{growth}, but that is the whole device's figure, and it was not seen to rest while the probe did.",
            "Rerun with the card to yourself.",
        )
    if samples.outside or any(
        trace.steps and Evidence(samples, trace).confirms(leaks, first.steps[-1]) for trace in others
    ):
        return None
    return _inconclusive(samples, f"{growth}, but a second process did not confirm it within the budget.")


def shares_the_device(samples: Samples, leaks: list[Growth]) -> bool:
    return samples.driver_scope == "device" and any(leak.counter is Counter.DRIVER for leak in leaks)


def _leak(samples: Samples, leaks: list[Growth]) -> Judgement:
    trace, say = samples.traces[0], Wording(samples)
    in_bytes = [leak for leak in leaks if leak.counter not in COUNTS]
    main = max(in_bytes or leaks, key=lambda leak: leak.per_step)
    counted = _without_untouched_pages(in_bytes, trace)
    rate = sum(leak.per_step for leak in counted)
    exact = main.counter is not Counter.DRIVER and bool(in_bytes)
    filled = (
        causes.plateau_under_leak(Series(trace.steps, trace.counters[main.counter]), main.per_step) if exact else None
    )
    late = len(trace.steps) // 2
    steps_per_second = (trace.steps[-1] - trace.steps[late]) / max(1e-6, trace.seconds[-1] - trace.seconds[late])
    return Judgement(
        verdict=Verdict.LEAK,
        reason=say.leak(leaks, filled, None if counted == in_bytes else rate),
        advice=say.leak_advice(leaks),
        steps=trace.steps[-1],
        bytes_per_step=_rounded(rate),
        interval=(_rounded(sum(leak.low for leak in counted)), _rounded(sum(leak.high for leak in counted))),
        place=PLACES.get(main.counter, "host"),
        growing=tuple(
            Growth(
                counter=leak.counter, per_step=_rounded(leak.per_step), low=_rounded(leak.low), high=_rounded(leak.high)
            )
            for leak in leaks
        ),
        bytes_per_million_steps=_rounded(rate * 1e6),
        bytes_per_hour=_rounded(rate * steps_per_second * 3600),
        plateau_bytes=filled.size if filled else None,
        plateau_step=filled.step if filled else None,
    )


def _without_untouched_pages(leaks: list[Growth], trace: Trace) -> list[Growth]:
    """A lost JIT buffer or thread stack is mostly address space. Beside a heap leak, only its resident part counts."""
    mappings = sum(leak.per_step for leak in leaks if leak.counter in MAPPINGS)
    others = [leak for leak in leaks if leak.counter not in MAPPINGS]
    heap = sum(leak.per_step for leak in others if leak.counter is Counter.HEAP)
    if not (mappings and heap > HANDLE_BYTES and Counter.RSS in trace.counters):
        return leaks
    line = Series(trace.steps, trace.counters[Counter.RSS]).last(GROWTH_SHARE).line
    touched, margin = max(0.0, line.slope - heap), SIGMAS * line.error
    if touched + margin >= mappings / 2:
        return leaks
    return [
        *others,
        Growth(counter=Counter.RSS, per_step=touched, low=max(0.0, touched - margin), high=touched + margin),
    ]


def _not_a_leak(evidence: Evidence) -> Judgement:
    trace, say = evidence.trace, Wording(evidence.samples)
    pile = level = None
    if pile := causes.backlog(trace):
        verdict, (reason, advice) = Verdict.BACKLOG, say.backlog(pile)
    elif pile := causes.garbage(trace):
        verdict, (reason, advice) = Verdict.DEFERRED, say.deferred(pile)
    elif level := causes.retention(trace):
        verdict, (reason, advice) = Verdict.RETAINED, say.retained(level)
    elif level := causes.plateau(trace):
        verdict, (reason, advice) = Verdict.BOUNDED, say.bounded(level)
    else:
        verdict, reason, advice = Verdict.CLEAN, "", "Nothing to do."
    return Judgement(
        verdict=verdict,
        reason=f"{reason} {say.floor(evidence)}".lstrip(),
        advice=advice,
        steps=trace.steps[-1],
        bytes_per_step=_rounded(pile.per_step) if pile else 0.0,
        place=level.place if level else "host" if pile else None,
        floor_bytes_per_step=_rounded(evidence.floor()),
        plateau_bytes=level.size if level else None,
        plateau_step=level.step if level else None,
    )


def _undecided(evidence: Evidence) -> Judgement:
    samples, trace, say = evidence.samples, evidence.trace, Wording(evidence.samples)
    if trace.near_limit:
        reason = f"The probe came near a limit after {say.length()}, too soon to tell a leak from warm-up."
        return _inconclusive(samples, reason, "Make a step smaller, or raise --memory.")
    rising = [gauge for gauge in evidence.restless() if gauge.series.last(GROWTH_SHARE).rise > 0]
    if not rising:
        return _inconclusive(samples, f"The run ended after {say.length()}, with too few samples to decide.")
    gauge = rising[0]
    span = gauge.series.last(GROWTH_SHARE)
    reason = say.still_growing(gauge.counter, span.line.slope)
    return _inconclusive(samples, reason, longer=DRIFTS_TO_LEAK * gauge.drift / span.rise)


def _inconclusive(samples: Samples, reason: str, advice: str = "", longer: float = 1.0) -> Judgement:
    """`longer` is how many times the run must grow for a slow rise to clear the drift."""
    trace = samples.traces[0] if samples.traces else Trace()
    steps = trace.steps[-1] if trace.steps else 0
    needed = 2 * samples.budget
    if steps:
        stepping = max(horizons.seconds_needed(horizons.LEAK, samples, trace), longer * trace.seconds[-1])
        needed = max(needed, BUDGET_MARGIN * (stepping + trace.wall_seconds - trace.seconds[-1]))
    budget = 10.0 * math.ceil(needed / 10)
    return Judgement(
        verdict=Verdict.INCONCLUSIVE,
        reason=reason,
        advice=advice or f"Rerun with --budget {budget:.0f} ({units.duration(budget)}).",
        steps=steps,
        suggested_budget=budget,
    )


def _rounded(value: float) -> float:
    return float(f"{value:.7g}")
