"""Puts a verdict together with its figures and sentences, once the rule has decided."""

import dataclasses
import math
from collections.abc import Iterator

from msgspec.structs import replace

from leakmatrix import units
from leakmatrix.samples import COUNTS, Counter, Failure, Samples, Trace
from leakmatrix.verdict import horizons, lookalikes, thresholds
from leakmatrix.verdict.curves import MAPPINGS, PLACES, Curves, are_alike, of_memory
from leakmatrix.verdict.held import Holding, Suspect, full_cache
from leakmatrix.verdict.judgement import Finding, Growth, Judgement, Verdict
from leakmatrix.verdict.lost import proven_loss
from leakmatrix.verdict.series import Series
from leakmatrix.verdict.wording import NOTHING_TO_DO, Wording

# A rerun may be slower than the first try was.
BUDGET_MARGIN = 3.0
Advised = tuple[Finding, str]


def failed(samples: Samples, failure: Failure) -> Judgement:
    steps = samples.traces[0].steps[-1] if samples.traces and samples.traces[0].steps else 0
    if failure.kind == "missing_api" and samples.works_elsewhere and not steps:
        reason = f"This release lacks something that the probe uses. {failure.reason}"
        return Judgement(verdict=Verdict.UNAVAILABLE, reason=reason)
    verdict = Verdict.UNAVAILABLE if failure.kind == "unavailable" else Verdict.ERROR
    return Judgement(verdict=verdict, reason=failure.reason, advice=failure.advice, steps=steps)


def keeps_growing(curves: Curves) -> Judgement:
    samples, trace, say = curves.samples, curves.trace, Wording(curves.samples)
    loss = proven_loss(curves)
    growing = loss.growing(curves) if loss else curves.growing
    counted = _counted_once([growth for growth in growing if growth.counter not in COUNTS], trace)
    main, rate = max(counted or growing, key=lambda growth: growth.per_step), sum(each.per_step for each in counted)
    found = list(_growing(curves, growing, rate))
    decider, advice = _deciding(found)
    is_exact = main.counter is not Counter.DRIVER and bool(counted)
    series = Series(trace.steps, trace.counters[main.counter])
    filled = lookalikes.plateau_under_leak(series, main.per_step) if is_exact else None
    proof = decider.reason + say.reserved(
        [each for each in growing if each.counter in MAPPINGS and each not in counted]
    )
    steps, seconds = horizons.progress(samples)
    return Judgement(
        verdict=decider.verdict,
        reason=say.leak([each for each in growing if each in counted or each.counter in COUNTS], proof, filled),
        advice=advice,
        evidence=decider.evidence,
        holder=decider.holder,
        steps=steps,
        seconds=_rounded(seconds),
        bytes_per_step=_rounded(rate),
        interval=(_rounded(sum(each.low for each in counted)), _rounded(sum(each.high for each in counted))),
        place=PLACES.get(main.counter, "host"),
        growing=tuple(
            replace(each, per_step=_rounded(each.per_step), low=_rounded(each.low), high=_rounded(each.high))
            for each in growing
        ),
        bytes_per_million_steps=_rounded(rate * 1e6),
        bytes_per_hour=_per_hour(rate, trace),
        plateau_bytes=filled.size if filled else None,
        plateau_step=filled.step if filled else None,
        findings=_listed([*found, *_restrained(samples), *_piles(curves)], trace),
    )


def _growing(curves: Curves, growing: list[Growth], rate: float) -> Iterator[Advised]:
    """The rate is shared out between lost memory, the holders, and what neither explains."""
    say, loss, suspects = Wording(curves.samples), proven_loss(curves), Holding(curves).suspects
    lost_rate = sum(growth.per_step for growth in loss.lost) if loss else 0.0
    explained = lost_rate + sum(suspect.per_step for suspect in suspects)
    # Where nothing could be weighed, a small Python object may stand for much native memory.
    is_weighed = bool(suspects) and all(suspect.holder.weight for suspect in suspects)
    has_rest = not explained or (
        is_weighed and Counter.HEAP in curves.rises and rate > thresholds.SAME_RATE * explained
    )
    scale = 1.0 if has_rest else rate / explained
    if loss:
        reason = say.lost(loss.unreachable_per_step, loss.types)
        found = Finding(verdict=Verdict.LEAK, evidence="lost", reason=reason, types=tuple(loss.types[:3]))
        yield replace(found, bytes_per_step=lost_rate * scale), say.leak_advice(growing)
    for suspect in suspects:
        yield _of_holder(dataclasses.replace(suspect, per_step=suspect.per_step * scale), curves)
    if has_rest:
        reason = say.rest(rate - explained) if explained else say.trend(growing)
        found = Finding(verdict=Verdict.GROWING, evidence="trend", reason=reason, bytes_per_step=rate - explained)
        yield found, say.leak_advice(growing)


def _of_holder(suspect: Suspect, curves: Curves) -> Advised:
    holder, limit = suspect.holder, suspect.limit
    verdict = Verdict.LEAK if suspect.is_leak else Verdict.GROWING
    if limit and suspect.has_limit:
        verdict = {"queue": Verdict.BACKLOG, "allowed": Verdict.CLEAN, "record": Verdict.CLEAN}.get(
            limit.kind, Verdict.BOUNDED
        )
    reason, advice = Wording(curves.samples).holder(suspect)
    return Finding(
        verdict=verdict,
        reason=reason,
        evidence="held",
        holder=holder.path,
        bytes_per_step=suspect.per_step,
        plateau_bytes=suspect.size_when_full,
        types=tuple(holder.types),
        kept_by=holder.kept_by,
        line=limit.line if limit else None,
    ), advice


def _restrained(samples: Samples) -> Iterator[Advised]:
    """The holders that earlier stages found a limit for, unless a later one saw them grow past it."""
    holdings = [Holding(Curves(samples, stage)) for stage in samples.stages]
    for at, holding in enumerate(holdings[:-1], start=1):
        later = {suspect.holder.path for each in holdings[at:] for suspect in each.suspects}
        yield from (_of_holder(each, holding.curves) for each in holding.limited if each.holder.path not in later)


def _piles(curves: Curves) -> Iterator[Advised]:
    say = Wording(curves.samples)
    for verdict, pile, words in (
        (Verdict.BACKLOG, lookalikes.backlog(curves.trace), say.backlog),
        (Verdict.DEFERRED, lookalikes.garbage(curves.trace), say.deferred),
    ):
        if pile:
            reason, advice = words(pile)
            yield Finding(verdict=verdict, reason=reason, bytes_per_step=pile.per_step), advice


def _deciding(found: list[Advised]) -> Advised:
    """The gravest verdict, and of those the largest. One with a holder goes before a like rate without."""

    def rank(finding: Finding) -> tuple[int, float]:
        weight = thresholds.SAME_RATE if finding.holder else 1
        return list(Verdict).index(finding.verdict), -weight * (finding.bytes_per_step or 0)

    return min(found, key=lambda each: rank(each[0]))


def _listed(found: list[Advised], trace: Trace) -> tuple[Finding, ...]:
    rates = sorted(((finding.bytes_per_step or 0.0, finding) for finding, _ in found), key=lambda each: -each[0])
    return tuple(
        replace(each, bytes_per_step=_rounded(rate), bytes_per_hour=_per_hour(rate, trace)) for rate, each in rates
    )


def _per_hour(per_step: float, trace: Trace) -> float:
    late = len(trace.steps) // 2 - 1
    steps_per_second = (trace.steps[-1] - trace.steps[late]) / max(1e-6, trace.seconds[-1] - trace.seconds[late])
    return _rounded(per_step * steps_per_second * 3600)


def _counted_once(growing: list[Growth], trace: Trace) -> list[Growth]:
    """The rate is what is used, and not what is reserved. A mapping counts only where it is all that leaks."""
    rates = {growth.counter: growth for growth in growing}
    bundled, private = rates.get(Counter.BUNDLED), rates.get(Counter.PRIVATE)
    # A thread's heap is taken to be all resident, so what is first written there shows outside the heap as well.
    heap, has_threads = rates.get(Counter.HEAP), max(trace.counters.get(Counter.THREADS, [0])) > 1
    if private and (bundled or (heap and has_threads and are_alike(heap.per_step, private.per_step))):
        del rates[Counter.PRIVATE]
    is_untouched = Counter.HEAP in rates and Counter.PRIVATE in trace.counters
    if bundled or private or Counter.MEMORY_FILES in rates or is_untouched:
        return [growth for growth in rates.values() if growth.counter not in MAPPINGS]
    return list(rates.values())


def not_a_leak(curves: Curves) -> Judgement:
    samples, trace, say = curves.samples, curves.trace, Wording(curves.samples)
    if earlier := _earlier_loss(samples):
        return earlier
    found, level = [*_restrained(samples), *_piles(curves)], None
    if not samples.restrained and (level := lookalikes.retention(trace)):
        reason, advice = say.retained(level)
        found.append((Finding(verdict=Verdict.RETAINED, reason=reason, plateau_bytes=level.size), advice))
    elif not samples.restrained and (level := lookalikes.plateau(trace)):
        cache = full_cache(trace, lookalikes.heap_growth(trace))
        reason, advice = say.bounded(level, cache)
        finding = Finding(verdict=Verdict.BOUNDED, reason=reason, plateau_bytes=level.size)
        found.append((replace(finding, evidence="held", holder=cache.path) if cache else finding, advice))
    decider, advice = _deciding(found) if found else (Finding(verdict=Verdict.CLEAN), NOTHING_TO_DO)
    if decider.verdict is Verdict.BOUNDED and samples.restrained and (level := _larger_plateau(samples, found)):
        reason, advice = say.bounded(level, None)
        decider = Finding(verdict=Verdict.BOUNDED, reason=reason, plateau_bytes=level.size)
        found.append((decider, advice))
    floors, (steps, seconds) = curves.floors(), horizons.progress(samples)
    is_pile, is_clean = decider.verdict in (Verdict.BACKLOG, Verdict.DEFERRED), decider.verdict is Verdict.CLEAN
    file_pages, full_at = lookalikes.file_pages_read(samples.traces[0]), None
    if decider.plateau_bytes:
        full_at = level.step if level else round(decider.plateau_bytes / (decider.bytes_per_step or 1))
    return Judgement(
        verdict=decider.verdict,
        reason=f"{decider.reason} {say.floor(of_memory(floors))}{say.file_pages(file_pages)}".lstrip(),
        advice=advice,
        evidence=None if is_clean else decider.evidence,
        holder=None if is_clean else decider.holder,
        steps=steps,
        seconds=_rounded(seconds),
        bytes_per_step=_rounded(decider.bytes_per_step or 0) if is_pile else 0.0,
        place=None if is_clean else level.place if level and not is_pile else "host",
        floor_bytes_per_step=_rounded(max(of_memory(floors).values())),
        floors={counter: _rounded(floor) for counter, floor in floors.items()},
        plateau_bytes=decider.plateau_bytes,
        plateau_step=full_at,
        findings=_listed(found, samples.traces[0]),
    )


def _larger_plateau(samples: Samples, found: list[Advised]) -> lookalikes.Plateau | None:
    """Something much larger may have filled beside the caches that were named, and is then what to budget for."""
    sizes, first = [finding.plateau_bytes for finding, _ in found], samples.traces[0]
    is_larger = all(sizes) and lookalikes.heap_growth(first) > thresholds.SAME_RATE * sum(filter(None, sizes))
    return lookalikes.plateau(first) if is_larger else None


def _earlier_loss(samples: Samples) -> Judgement | None:
    """A proof stands, even if the next stage did not get as far."""
    for count in range(len(samples.restrained)):
        earlier = replace(samples, restrained=samples.restrained[:count])
        if proven_loss(curves := Curves(earlier, earlier.stages[-1])):
            return keeps_growing(curves)
    return None


def shared_with_others(curves: Curves, counter: Counter) -> Judgement:
    whose, advice = "the whole device's", "Rerun with the card to yourself."
    if counter is Counter.MEMORY_FILES:
        whose, advice = "the whole machine's", "Rerun with --backend docker, or when nothing else uses /dev/shm."
    growth = Wording(curves.samples).growth(curves.growing)
    reason = f"{growth}, but that is {whose} figure, and it was not seen to rest while the probe did."
    return inconclusive(curves.samples, reason, advice)


def undecided(samples: Samples) -> Judgement:
    if not samples.traces or len(samples.traces[0].steps) < 2:
        return inconclusive(samples, "The budget ended before the first step.")
    if samples.restrained:
        found = list(_restrained(samples))
        reason = " ".join(
            [*(each.reason for each, _ in found[:1]), "The run ended before it was clear what else grows."]
        )
        return _earlier_loss(samples) or replace(
            inconclusive(samples, reason), findings=_listed(found, samples.traces[0])
        )
    trace, say = samples.traces[0], Wording(samples)
    curves = Curves(samples, trace)
    if trace.near_limit:
        reason = f"The probe came near a limit after {say.length()}, too soon to tell a leak from warm-up."
        return inconclusive(samples, reason, "Make a step smaller, or raise --memory.")
    spans = {gauge.counter: (gauge.series.doublings(2), gauge.drift) for gauge in curves.restless}
    for counter, (span, drift) in spans.items():
        if span.rise > 0:
            reason = say.still_growing(counter, span.line.slope, is_fading=span.is_fading())
            return inconclusive(samples, reason, longer=2 * drift / span.rise)
    if horizons.awaits_the_clock(samples):
        reason = f"Memory rose when the clock was moved forward, and {say.length()} are too few to confirm that."
        return inconclusive(samples, reason, longer=thresholds.CLOCKED_SECONDS / trace.seconds[-1])
    return inconclusive(samples, f"The run ended after {say.length()}, with too few samples to decide.")


def inconclusive(samples: Samples, reason: str, advice: str = "", longer: float = 1.0) -> Judgement:
    """`longer` is how many times the run must grow for a slow rise to clear the drift."""
    trace = samples.traces[0] if samples.traces else Trace()
    steps = trace.steps[-1] if trace.steps else 0
    # The default budget stretches, and one that the user gives does not.
    needed = 2 * max(samples.budget, sum(each.wall_seconds for each in samples.stages))
    if steps:
        stepping = max(horizons.seconds_to(thresholds.HELD, samples), longer * trace.seconds[-1])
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
