"""What the counters of one process show: growth, no growth, or neither yet."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

from leakmatrix.samples import COUNTS, Counter, Samples, Trace
from leakmatrix.verdict import horizons, thresholds
from leakmatrix.verdict.gauges import MAPPINGS, Gauge, gauges
from leakmatrix.verdict.model import Growth
from leakmatrix.verdict.trend import Series


@dataclass(frozen=True)
class Rise:
    growth: Growth
    steps: int  # over which it was seen


@dataclass(frozen=True)
class Curves:
    """Make a new one for each new row: it remembers what it has worked out."""

    samples: Samples
    trace: Trace

    @cached_property
    def gauges(self) -> list[Gauge]:
        return gauges(self.trace)

    @cached_property
    def runaway(self) -> dict[Counter, Rise]:
        """What has grown by so much that looking longer is out of the question."""
        found = (_runaway(gauge, self.trace.near_limit) for gauge in self.gauges)
        return {rise.growth.counter: rise for rise in found if rise}

    @cached_property
    def rises(self) -> dict[Counter, Rise]:
        found = (_sustained(gauge, self.trace) for gauge in self.gauges)
        rises = {rise.growth.counter: rise for rise in found if rise} | self.runaway
        # RSS follows most other counters, and would count their bytes twice.
        if Counter.RSS in rises and self.samples.outside:
            rises.pop(Counter.MAPPED, None)
        elif rises.keys() & {Counter.HEAP, Counter.JAVA_HEAP, *MAPPINGS}:
            rises.pop(Counter.RSS, None)
        return rises

    @property
    def growing(self) -> list[Growth]:
        return [rise.growth for rise in self.rises.values()]

    def has_outgrown_caches(self) -> bool:
        """Whether it has grown for so long, or by so much, that no cache we know explains it."""
        return bool(self.runaway or (horizons.outlasts_known_caches(self.samples, self.trace) and self.rises))

    def may_be_fading(self) -> bool:
        spans = (each.series.last(thresholds.GROWTH_SHARE) for each in self.gauges if each.counter in self.rises)
        return self.samples.can_inspect and all(span.may_be_fading() for span in spans)

    def repeats(self, first: "Curves") -> bool:
        if self.trace.steps[-1] < first.trace.steps[-1] * thresholds.CONFIRMING_SHARE and not self.trace.near_limit:
            return False
        return any(
            are_alike(self.rises[leak.counter].growth.per_step, leak.per_step)
            for leak in first.growing
            if leak.counter in self.rises
        )

    @cached_property
    def has_flat_rows(self) -> bool:
        return len(Series(self.trace.steps, self.trace.steps).last(thresholds.FLAT_SHARE)) >= thresholds.FLAT_ROWS

    @cached_property
    def restless(self) -> list[Gauge]:
        """The gauges that are not flat."""
        return [gauge for gauge in self.gauges if not _is_flat(gauge, self.trace)] if self.has_flat_rows else []

    def is_flat(self) -> bool:
        return self.has_flat_rows and not self.restless

    def is_flat_for_long_enough(self) -> bool:
        seconds = self.trace.seconds[-1]
        if seconds < horizons.seconds_for_flat(self.samples, self.trace) or not self.is_flat():
            return False
        if self.misses_wanted_floor():
            return False
        noise = (gauge.series.last(thresholds.FLAT_SHARE).floor(0) for gauge in self._memory_gauges())
        return self.samples.outside or seconds >= thresholds.NOISY_SECONDS or max(noise) <= thresholds.FINE_FLOOR

    def misses_wanted_floor(self) -> float:
        """By what factor the floor is too coarse for a neighbouring release's leak to show; 0 if it is not."""
        wanted = self.samples.wanted_floor
        floor = max(of_memory(self.floors()).values()) if wanted and self.has_flat_rows else 0
        return floor / wanted if wanted and floor >= wanted else 0

    def is_settling(self) -> bool:
        """Not flat, but all that still rises is the slack of a full cache. It counts only when time has run out."""
        return bool(self.restless) and all(map(_is_slack, self.restless))

    def has_levelled(self, share: float) -> bool:
        """Whether growth has all but stopped, compared with this share of the run."""
        return any(
            gauge.series[-thresholds.FLAT_ROWS :].line.slope
            < thresholds.FILLED_SHARE * gauge.series.last(share).line.slope
            for gauge in self.restless
        )

    def has_just_filled_a_cache(self) -> bool:
        """A large rise in one counter has ended. The others may only be following it."""
        spans = (each.series.last(thresholds.GROWTH_SHARE) for each in self.gauges if each.counter not in self.rises)
        return not self.runaway and any(
            span.values[-1] - span.values[0] > thresholds.PLATEAU
            and span[-thresholds.LAST_ROWS :].line.slope < thresholds.FILLED_SHARE * span.line.slope
            and span[: len(span) // 2].is_steady()
            for span in spans
            if len(span) >= thresholds.GROWTH_ROWS
        )

    def is_worth_more_time(self) -> bool:
        """It is not flat yet, a cache has only just filled, or the wanted floor is within reach."""
        if 0 < self.misses_wanted_floor() < thresholds.MOST_BUDGETS:
            return True
        if self.is_settling():
            return self.has_levelled(thresholds.GROWTH_SHARE)
        return bool(self.restless)

    def floors(self) -> dict[Counter, float]:
        floors = {}
        for gauge in self.gauges:
            span = gauge.series.last(thresholds.FLAT_SHARE)
            floors[gauge.counter] = span.floor(max(gauge.drift, span.rise) if _is_slack(gauge) else gauge.drift)
        return floors

    def _memory_gauges(self) -> list[Gauge]:
        return [each for each in self.gauges if each.in_bytes and each.counter not in MAPPINGS and not each.backstop]


def of_memory(floors: Mapping[Counter, float]) -> dict[Counter, float]:
    """Address space that is never touched is not memory."""
    return {counter: floor for counter, floor in floors.items() if counter not in (*COUNTS, *MAPPINGS)}


def are_alike(*rates: float) -> bool:
    return min(rates) > 0 and max(rates) <= thresholds.SAME_RATE * min(rates)


def growth_of(counter: Counter, span: Series) -> Growth:
    low, high = span.slope_range()
    return Growth(counter=counter, per_step=span.line.slope, low=max(0.0, low), high=high)


def _is_flat(gauge: Gauge, trace: Trace) -> bool:
    if gauge.backstop:
        return not _sustained(gauge, trace)
    span = gauge.series.last(thresholds.GROWTH_SHARE)
    # Slow steps can lose a block each and still be within the drift.
    creeps = span.line.slope >= thresholds.FINE_FLOOR and len(span) >= thresholds.GROWTH_ROWS and span.is_steady()
    return gauge.series.last(thresholds.FLAT_SHARE).is_flat(gauge.drift) and not creeps


def _is_slack(gauge: Gauge) -> bool:
    warm, full = (gauge.series.last(1 - share).values[0] for share in (thresholds.WARM_UP_SHARE, thresholds.FULL_SHARE))
    small = gauge.series.values[-1] - full <= thresholds.SLACK_SHARE * (full - warm)
    span = gauge.series.last(thresholds.FLAT_SHARE)
    return gauge.counter is Counter.HEAP and small and len(span) > 2 and span.rise > 0 and span.is_fading()


def _sustained(gauge: Gauge, trace: Trace) -> Rise | None:
    span = gauge.series.last(thresholds.GROWTH_SHARE)
    # Twice the drift leaves a band between flat and growing, where the run just goes on.
    if len(span) < thresholds.GROWTH_ROWS or span.values[-1] <= span.values[0] or span.rise < 2 * gauge.drift:
        return None
    # Memory that grows by the second is a line against time, however the speed of the steps varies.
    by_time = Series([round(1e6 * seconds) for seconds in trace.seconds[-len(span) :]], span.values)
    if span.is_steady() or (trace.has_sleeper and by_time.is_steady()):
        return Rise(growth_of(gauge.counter, span), span.width)
    if gauge.series.is_doubling(gauge.drift):
        # Just after a jump it holds twice what it needs.
        rate = (span.values[-1] - span.values[0]) / span.width
        return Rise(Growth(counter=gauge.counter, per_step=rate, low=rate / 2, high=rate * 2), span.width)
    return None


def _runaway(gauge: Gauge, near_limit: bool) -> Rise | None:
    if not near_limit and gauge.series.values[-1] - min(gauge.series.values) < gauge.too_much:
        return None
    span = gauge.series.last_rise(gauge.too_much_for_a_cache, thresholds.GROWTH_ROWS)
    if near_limit and not (span and span.is_steady()):
        # Only what drove the process to its limit: that accounts for most of the recent rise in size.
        span = gauge.series.last_rise(gauge.too_much // 16, thresholds.GROWTH_ROWS_AT_LIMIT)
    return Rise(growth_of(gauge.counter, span), span.width) if span and span.is_steady() else None
