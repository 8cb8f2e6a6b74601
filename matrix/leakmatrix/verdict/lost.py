"""Proves a leak by scans: in each of several windows in a row, more memory is left with no pointer to it."""

from dataclasses import dataclass
from itertools import pairwise
from statistics import median

from msgspec.structs import replace

from leakmatrix.samples import Counter, Scan, Trace
from leakmatrix.verdict import horizons, thresholds
from leakmatrix.verdict.curves import Curves, are_alike
from leakmatrix.verdict.judgement import Growth
from leakmatrix.verdict.series import Series

HEAPS = (Counter.HEAP, Counter.CHILD_MEMORY)
SCANNED = (*HEAPS, Counter.BUNDLED, Counter.PRIVATE)  # the others, as far as they are a jemalloc's
LOST_BLOCKS = thresholds.REPEATS - 1  # one for each window after the first
MOST_SCANS = 2 * (thresholds.REPEATS + 1)  # two rounds
BLOCKS_FOR_A_RATE = thresholds.NEGLIGIBLE**-2  # chance then moves their number by a negligible share


@dataclass(frozen=True)
class Loss:
    lost: list[Growth]  # by the scans
    alongside: list[Growth]  # by the counters, in the same windows
    unreachable_per_step: float  # the part of `lost` that not even a stale pointer leads to
    step: int  # of the last scan
    width: int  # the steps that the windows cover
    types: list[str]  # of the Python objects that are lost in every window, most first
    is_seldom: bool  # the windows caught too few blocks to give a rate

    def growing(self, curves: Curves) -> list[Growth]:
        """A scan misses some lost blocks, so the counter's own rate is the truer where the two agree."""
        has_gone_on = curves.trace.steps[-1] > self.step
        measured = {growth.counter: growth for growth in (curves.growing if has_gone_on else self.alongside)}
        has_outlasted = curves.runaway or horizons.has_reached(thresholds.HELD, curves.samples)
        for growth in self.lost:
            other = measured.get(growth.counter)
            if not other or not (are_alike(other.per_step, growth.per_step) or has_outlasted):
                measured[growth.counter] = growth
            elif not has_gone_on:
                # What is lost is in every window. What only the faster windows have may be a table that was resized.
                rate = min(other.high, max(other.low, growth.per_step))
                measured[growth.counter] = growth if self._is_drift(growth, rate) else replace(other, per_step=rate)
        return list(measured.values())

    def _is_drift(self, scanned: Growth, rate: float) -> bool:
        """A child's heap may still be warming up when its parent's is not, by as much as a flat counter may drift."""
        if scanned.counter is Counter.PRIVATE:  # it counts pages as they are first touched, and a scan counts blocks
            return True
        excess = (rate - scanned.per_step) * self.width
        return scanned.counter is Counter.CHILD_MEMORY and 0 < excess <= thresholds.DRIFT[Counter.CHILD_MEMORY]

    def leaves_growth_unexplained(self, trace: Trace) -> bool:
        """Much more grows than is lost. A cache may be filling beside the leak, and the rate must not include it."""
        lately = Series(trace.steps, _heaps(trace)).last(1 / 4).line.slope
        alongside = sum(growth.per_step for growth in self.alongside if growth.counter in HEAPS)
        return min(lately, alongside) > thresholds.SAME_RATE * sum(growth.per_step for growth in self.lost)


def proven_loss(curves: Curves) -> Loss | None:
    scans = last_round(curves.trace)[-thresholds.REPEATS - 1 :]
    if len(scans) <= thresholds.REPEATS or scans[-1].blocks - scans[1].blocks < LOST_BLOCKS:
        return None
    steps = [scan.step for scan in scans]
    if not (lost := list(filter(None, (_lost_from(each, last_round(curves.trace)) for each in SCANNED)))):
        return None
    rows = [curves.trace.steps.index(step) for step in steps]
    columns = {gauge: [gauge.series.values[row] for row in rows] for gauge in curves.gauges}
    alongside = [
        _in_every_window(gauge.counter, steps, values)
        for gauge, values in columns.items()
        if gauge.counter in HEAPS or values[-1] - values[0] > gauge.drift
    ]
    counts = {name: [scan.types.get(name, 0) for scan in scans] for name in scans[-1].types}
    types = [name for name, each in counts.items() if 0 < each[1] <= each[-1] - LOST_BLOCKS]
    return Loss(
        lost=lost,
        alongside=list(filter(None, alongside)),
        unreachable_per_step=(sum(scans[-1].lost.values()) - sum(scans[0].lost.values())) / (steps[-1] - steps[0]),
        step=steps[-1],
        width=steps[-1] - steps[0],
        types=sorted(types, key=lambda name: -counts[name][-1]),
        is_seldom=scans[-1].blocks - scans[0].blocks < min(BLOCKS_FOR_A_RATE, (steps[-1] - steps[0]) / 2),
    )


def is_losing(trace: Trace) -> bool:
    """A round of scans is under way."""
    scans = last_round(trace)
    is_open = 0 < len(scans) < MOST_SCANS and not trace.not_scanned
    return is_open and (len(scans) == 1 or sum(scans[-1].alike.values()) > sum(scans[-2].alike.values()))


def next_scan_step(trace: Trace) -> int:
    """Windows that lose memory too unevenly for a proof are doubled."""
    scans = last_round(trace)
    if len(scans) > 1:
        return scans[-1].step + (scans[-1].step - scans[-2].step) * (2 if len(scans) > thresholds.REPEATS else 1)
    first, row = scans[0].step, trace.steps.index(scans[0].step)
    span = Series(trace.steps[: row + 1], _heaps(trace)[: row + 1]).doublings(1)
    # Each new block is looked at, so a round may gain only as much again as it took to start one.
    affordable = thresholds.FIRST_SCAN[2] / thresholds.REPEATS * span.width / max(1, span.values[-1] - span.values[0])
    longest = first * (thresholds.NEGLIGIBLE if any(census.depth for census in trace.censuses) else 1)
    return first + max(thresholds.WARM_UP_STEPS, int(min(longest, affordable)))


def is_time_for_a_round(trace: Trace) -> bool:
    """A heap that has not risen has lost nothing. After a round that found nothing, it must rise much faster."""
    if trace.not_scanned or trace.steps[-1] < thresholds.WARM_UP_STEPS:
        return False
    heaps = Series(trace.steps, _heaps(trace))
    span = heaps.doublings(1)
    rise = span.values[-1] - min(span.values)
    if not trace.scans:
        steps, seconds, size = thresholds.FIRST_SCAN
        return rise > 0 and (
            trace.steps[-1] >= steps or trace.seconds[-1] - trace.seconds[1] >= seconds or rise >= size
        )
    if is_losing(trace) or len(trace.scans) >= MOST_SCANS or span.steps[0] < trace.scans[-1].step:
        return False
    start, end = (trace.steps.index(scan.step) for scan in trace.scans[-2:])
    scanned = max(0, heaps.values[end] - heaps.values[start]) / (trace.steps[end] - trace.steps[start])
    is_rising = span.values[-1] == max(span.values) and rise > thresholds.DRIFT[Counter.HEAP]
    return is_rising and rise / span.width > thresholds.SAME_RATE * scanned


def may_have_been_missed(curves: Curves) -> bool:
    """Memory grows, and was scanned long ago if at all: in a window that may have been too short for a rare loss."""
    trace = curves.trace
    is_stale = not trace.scans or trace.scans[-1].step < trace.steps[-1] * thresholds.NEGLIGIBLE / 2
    return is_stale and not trace.not_scanned and not trace.near_limit and bool(curves.rises.keys() & SCANNED)


def _heaps(trace: Trace) -> list[int]:
    columns = [trace.counters[counter] for counter in HEAPS if counter in trace.counters]
    return list(map(sum, zip(*columns, strict=True))) or [0] * len(trace.steps)


def last_round(trace: Trace) -> list[Scan]:
    return trace.scans[max((place for place, scan in enumerate(trace.scans) if scan.is_first), default=0) :]


def _lost_from(counter: Counter, scans: list[Scan]) -> Growth | None:
    """Like rates show that the loss does not fade. Where the work comes unevenly, as on a busy machine, so does a
    whole round whose last window is not its slowest."""
    rates = _rates([scan.step for scan in scans], [scan.alike.get(counter, 0) for scan in scans])
    last = rates[-thresholds.REPEATS :]
    has_lasted = len(scans) >= MOST_SCANS and 0 < min(rates) < rates[-1]
    return _growth(counter, last) if are_alike(*last) or has_lasted else None


def _in_every_window(counter: Counter, steps: list[int], values: list[int]) -> Growth | None:
    rates = _rates(steps, values)
    return _growth(counter, rates) if are_alike(*rates) else None


def _rates(steps: list[int], values: list[int]) -> list[float]:
    windows = pairwise(zip(steps, values, strict=True))
    return [(after - before) / (end - start) for (start, before), (end, after) in windows]


def _growth(counter: Counter, rates: list[float]) -> Growth:
    return Growth(counter=counter, per_step=median(rates), low=min(rates), high=max(rates))
