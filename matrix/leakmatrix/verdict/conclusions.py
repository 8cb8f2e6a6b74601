"""Puts a verdict together with its figures and sentences, once the rule has decided."""

import math
from collections.abc import Mapping

from msgspec.structs import replace

from leakmatrix import units
from leakmatrix.samples import COUNTS, Counter, Failure, Holder, Samples, Trace
from leakmatrix.verdict import causes, horizons, thresholds
from leakmatrix.verdict.curves import Curves, of_memory
from leakmatrix.verdict.gauges import MAPPINGS, PLACES
from leakmatrix.verdict.held import Holding, full_cache
from leakmatrix.verdict.lost import Loss
from leakmatrix.verdict.model import Evidence, Finding, Growth, Judgement, Verdict
from leakmatrix.verdict.trend import Series
from leakmatrix.verdict.wording import Wording

# A leak needs its horizon, then a second process; either may run slower than the first try did.
BUDGET_MARGIN = 3.0


def failed(samples: Samples, failure: Failure) -> Judgement:
    steps = samples.traces[0].steps[-1] if samples.traces and samples.traces[0].steps else 0
    if failure.kind == "missing_api" and samples.works_elsewhere and not steps:
        reason = f"This release lacks something that the probe uses. {failure.reason}"
        return Judgement(verdict=Verdict.UNAVAILABLE, reason=reason)
    verdict = Verdict.UNAVAILABLE if failure.kind == "unavailable" else Verdict.ERROR
    return Judgement(verdict=verdict, reason=failure.reason, advice=failure.advice, steps=steps)


def lost(curves: Curves, loss: Loss) -> Judgement:
    return _leak(
        curves, loss.growing(curves), "lost", Wording(curves.samples).lost(loss.unreachable_per_step, loss.types)
    )


def held(holding: Holding, growing: list[Growth]) -> Judgement:
    """With no counter to tell the holder's growth from a cache's beside it, the census gives the rate."""
    holder, say = holding.lasting[0], Wording(holding.curves.samples)
    rate = sum(each.bytes for each in holding.lasting) / holding.censuses[1].steps
    growing = growing or [Growth(counter=Counter.HEAP, per_step=rate, low=rate, high=rate)]
    proof = say.held(holder, was_expiry_tested=len(holding.censuses) > 2)
    leak = replace(_leak(holding.curves, growing, "held", proof), holder=holder.path, advice=say.held_advice(holder))
    return leak if len(holding.censuses) > 2 else replace(leak, verdict=Verdict.GROWING)


def trend(curves: Curves, growing: list[Growth], beside: Holder | None = None) -> Judgement:
    return _leak(curves, growing, "trend", Wording(curves.samples).trend(growing, beside))


def _leak(curves: Curves, growing: list[Growth], evidence: Evidence, proof: str) -> Judgement:
    trace, say = curves.trace, Wording(curves.samples)
    counted = _counted_once([growth for growth in growing if growth.counter not in COUNTS], trace)
    main = max(counted or growing, key=lambda growth: growth.per_step)
    rate = sum(growth.per_step for growth in counted)
    is_exact = main.counter is not Counter.DRIVER and bool(counted) and not trace.releases
    series = Series(trace.steps, trace.counters[main.counter])
    filled = causes.plateau_under_leak(series, main.per_step) if is_exact else None
    proof += say.reserved([each for each in growing if each.counter in MAPPINGS and each not in counted])
    late = len(trace.steps) // 2 - 1
    steps_per_second = (trace.steps[-1] - trace.steps[late]) / max(1e-6, trace.seconds[-1] - trace.seconds[late])
    return Judgement(
        verdict=Verdict.GROWING if evidence == "trend" else Verdict.LEAK,
        reason=say.leak([each for each in growing if each in counted or each.counter in COUNTS], proof, filled),
        advice=say.leak_advice(growing),
        evidence=evidence,
        steps=trace.steps[-1],
        seconds=_rounded(trace.seconds[-1]),
        bytes_per_step=_rounded(rate),
        interval=(_rounded(sum(each.low for each in counted)), _rounded(sum(each.high for each in counted))),
        place=PLACES.get(main.counter, "host"),
        growing=tuple(
            replace(each, per_step=_rounded(each.per_step), low=_rounded(each.low), high=_rounded(each.high))
            for each in growing
        ),
        bytes_per_million_steps=_rounded(rate * 1e6),
        bytes_per_hour=_rounded(rate * steps_per_second * 3600),
        plateau_bytes=filled.size if filled else None,
        plateau_step=filled.step if filled else None,
    )


def _counted_once(growing: list[Growth], trace: Trace) -> list[Growth]:
    """The rate is what is used, and not what is reserved. A mapping counts only where it is all that leaks."""
    rates = {growth.counter: growth for growth in growing}
    bundled, private = rates.get(Counter.BUNDLED), rates.get(Counter.PRIVATE)
    if bundled and private:
        del rates[Counter.PRIVATE]
    is_untouched = Counter.HEAP in rates and Counter.PRIVATE in trace.counters
    if bundled or private or Counter.MEMORY_FILES in rates or is_untouched:
        return [growth for growth in rates.values() if growth.counter not in MAPPINGS]
    return list(rates.values())


def limited(holding: Holding) -> Judgement:
    samples, holder, last = holding.curves.samples, holding.limited[0], holding.curves.trace.releases[-1]
    floors = {gauge.counter: gauge.series.floor(gauge.drift) for gauge in holding.leftovers}
    size, say = holding.projected_plateau(), Wording(samples)
    reason, advice = say.limited(holder, size)
    full_at = round(holding.curves.trace.steps[-1] * holder.limit / holder.fill) if holder.limit else None
    return replace(
        _answer(samples, Verdict.BOUNDED, reason, advice, floors, last.step, last.seconds),
        evidence="held",
        holder=holder.path,
        place="host",
        plateau_bytes=size,
        plateau_step=full_at,
    )


def not_a_leak(curves: Curves) -> Judgement:
    trace, say = curves.trace, Wording(curves.samples)
    pile = level = cache = None
    if pile := causes.backlog(trace):
        verdict, (reason, advice) = Verdict.BACKLOG, say.backlog(pile)
    elif pile := causes.garbage(trace):
        verdict, (reason, advice) = Verdict.DEFERRED, say.deferred(pile)
    elif level := causes.retention(trace):
        verdict, (reason, advice) = Verdict.RETAINED, say.retained(level)
    elif level := causes.plateau(trace):
        cache = full_cache(trace, causes.heap_growth(trace))
        verdict, (reason, advice) = Verdict.BOUNDED, say.bounded(level, cache)
    else:
        verdict, reason, advice = Verdict.CLEAN, "", say.clean_advice()
    return replace(
        _answer(curves.samples, verdict, reason, advice, curves.floors(), trace.steps[-1], trace.seconds[-1]),
        bytes_per_step=_rounded(pile.per_step) if pile else 0.0,
        place=level.place if level else "host" if pile else None,
        plateau_bytes=level.size if level else None,
        plateau_step=level.step if level else None,
        evidence="held" if cache else None,
        holder=cache.path if cache else None,
    )


def _answer(
    samples: Samples,
    verdict: Verdict,
    reason: str,
    advice: str,
    floors: Mapping[Counter, float],
    steps: int,
    seconds: float,
) -> Judgement:
    """The floor is that of the coarsest source of memory."""
    return Judgement(
        verdict=verdict,
        reason=f"{reason} {Wording(samples).floor(of_memory(floors), steps, seconds)}".lstrip(),
        advice=advice,
        steps=steps,
        seconds=_rounded(seconds),
        bytes_per_step=0.0,
        floor_bytes_per_step=_rounded(max(of_memory(floors).values())),
        floors={counter: _rounded(floor) for counter, floor in floors.items()},
    )


def with_findings(judgement: Judgement) -> Judgement:
    if not judgement.verdict.is_answer or judgement.verdict is Verdict.CLEAN:
        return judgement
    shared = {name: getattr(judgement, name) for name in Finding.__struct_fields__ if hasattr(judgement, name)}
    return replace(judgement, findings=(Finding(**shared),))


def not_repeated(curves: Curves) -> Judgement:
    growth = Wording(curves.samples).growth(curves.growing) if curves.growing else "One process lost memory"
    return inconclusive(curves.samples, f"{growth}, but a second process did not confirm it within the budget.")


def shared_with_others(curves: Curves, counter: Counter) -> Judgement:
    whose, advice = "the whole device's", "Rerun with the card to yourself."
    if counter is Counter.MEMORY_FILES:
        whose, advice = "the whole machine's", "Rerun with --backend docker, or when nothing else uses /dev/shm."
    growth = Wording(curves.samples).growth(curves.growing)
    reason = f"{growth}, but that is {whose} figure, and it was not seen to rest while the probe did."
    return inconclusive(curves.samples, reason, advice)


def undecided_beside(holding: Holding) -> Judgement:
    reason = f"{holding.limited[0].path} grows and has a limit, but the run ended before it was clear what else grows."
    return inconclusive(holding.curves.samples, reason)


def undecided(curves: Curves) -> Judgement:
    samples, trace, say = curves.samples, curves.trace, Wording(curves.samples)
    if trace.near_limit:
        reason = f"The probe came near a limit after {say.length()}, too soon to tell a leak from warm-up."
        return inconclusive(samples, reason, "Make a step smaller, or raise --memory.")
    spans = {gauge.counter: (gauge.series.last(thresholds.GROWTH_SHARE), gauge.drift) for gauge in curves.restless}
    for counter, (span, drift) in spans.items():
        if span.rise > 0:
            reason = say.still_growing(counter, span.line.slope, is_fading=span.is_fading())
            return inconclusive(samples, reason, longer=2 * drift / span.rise)
    return inconclusive(samples, f"The run ended after {say.length()}, with too few samples to decide.")


def inconclusive(samples: Samples, reason: str, advice: str = "", longer: float = 1.0) -> Judgement:
    """`longer` is how many times the run must grow for a slow rise to clear the drift."""
    trace = samples.traces[0] if samples.traces else Trace()
    steps = trace.steps[-1] if trace.steps else 0
    # The default budget stretches, and one that the user gives does not.
    needed = 2 * max(samples.budget, sum(each.wall_seconds for each in samples.traces))
    if steps:
        stepping = max(horizons.seconds_for_a_leak(samples, trace), longer * trace.seconds[-1])
        needed = max(needed, BUDGET_MARGIN * (stepping + trace.wall_seconds - trace.seconds[-1]))
    budget = 10.0 * math.ceil(needed / 10)
    return Judgement(
        verdict=Verdict.INCONCLUSIVE,
        reason=reason,
        advice=advice or f"Rerun with --budget {budget:.0f} ({units.duration(budget)}).",
        steps=steps,
        seconds=_rounded(trace.seconds[-1]) if steps else None,
        suggested_budget=budget,
    )


def _rounded(value: float) -> float:
    return float(f"{value:.7g}")
