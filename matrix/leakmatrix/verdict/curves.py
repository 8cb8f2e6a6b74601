"""What the counters of one process show: growth, no growth, or neither yet."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate

from leakmatrix.samples import COUNTS, Counter, Samples, Trace
from leakmatrix.verdict import horizons, thresholds
from leakmatrix.verdict.judgement import Growth, Place
from leakmatrix.verdict.series import Series

MAPPINGS = (Counter.MAPPED, Counter.SHARED)
PLACES: dict[Counter, Place] = {Counter.DEVICE_ALLOCATED: "device allocator", Counter.DRIVER: "driver"}
OF_CHILDREN = (Counter.CHILD_MEMORY, Counter.CHILD_RESIDENT)
# Enough for a line through each half, and through each third.
FLAT_ROWS, GROWTH_ROWS = 2 * thresholds.LEAST_ROWS, 3 * thresholds.LEAST_ROWS


@dataclass(frozen=True, eq=False)
class Gauge:
    counter: Counter
    series: Series
    drift: int
    backstop: bool = False  # need not be flat, and counts only if it grows steadily while no other does
    resident_share: float = 1.0  # of its growth

    @property
    def in_bytes(self) -> bool:
        return self.counter not in COUNTS

    @property
    def resolution(self) -> int:
        """Pages are counted exactly, so where they stand still they show as little as the heap does."""
        return thresholds.DRIFT[Counter.HEAP] if self.counter in (Counter.PRIVATE, Counter.MEMORY_FILES) else self.drift

    @property
    def too_much(self) -> int:
        return thresholds.TOO_MUCH[self.counter]

    @property
    def too_much_for_a_cache(self) -> int:
        """Pages that are never touched cost next to nothing, so they get further."""
        return round(self.too_much / max(self.resident_share, thresholds.NEGLIGIBLE))


def gauges(trace: Trace) -> list[Gauge]:
    drifts = dict(thresholds.DRIFT)
    columns = {counter: trace.counters[counter] for counter in drifts if counter in trace.counters}
    if Counter.CHILD_RESIDENT not in columns:  # children were then seen only by their RSS
        drifts[Counter.CHILD_MEMORY] = drifts[Counter.RSS]
    for counter in OF_CHILDREN:
        if not any(columns.get(counter, ())):
            columns.pop(counter, None)
    if Counter.DRIVER in columns:
        # What the framework has reserved is judged by its own statistics.
        columns[Counter.DRIVER] = _less(columns[Counter.DRIVER], trace.counters.get(Counter.DEVICE_RESERVED))
        # Device memory takes address space in the process too. Pinned memory is in `pinned` or `memory_files`.
        columns.pop(Counter.SHARED, None)
    # RSS also counts the clean pages of mapped files, so it is used only where nothing better is measured.
    has_better = columns.keys() & {Counter.HEAP, Counter.PRIVATE, Counter.CHILD_RESIDENT}
    rss = columns.pop(Counter.RSS, None) if has_better else None
    found = [
        Gauge(counter, Series(trace.steps, values), drifts[counter], resident_share=_resident_share(trace, counter))
        for counter, values in columns.items()
    ]
    if rss and Counter.HEAP in columns and Counter.PRIVATE not in columns:
        # RSS stands in for `private`, as in the JVM, and counts only once its rise is worth planning for.
        ever_held = list(accumulate(trace.counters.get(Counter.HELD, []), max))
        found.append(Gauge(Counter.RSS, Series(trace.steps, _less(rss, ever_held)), thresholds.PLATEAU // 2, True))
    return found


def _resident_share(trace: Trace, counter: Counter) -> float:
    if counter not in (Counter.HEAP, Counter.BUNDLED, *MAPPINGS) or Counter.RSS not in trace.counters:
        return 1.0
    grown, resident = (trace.counters[each][-1] - trace.counters[each][0] for each in (counter, Counter.RSS))
    return min(1.0, resident / grown) if grown > 0 else 1.0


def _less(values: list[int], others: list[int] | None) -> list[int]:
    return [value - other for value, other in zip(values, others, strict=True)] if others else values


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
        if rises.keys() & {Counter.HEAP, Counter.JAVA_HEAP, *MAPPINGS}:
            rises.pop(Counter.RSS, None)
        return rises

    @property
    def growing(self) -> list[Growth]:
        return [rise.growth for rise in self.rises.values()]

    def has_grown_little(self) -> bool:
        rate = sum(growth.per_step for growth in self.growing if growth.counter not in COUNTS)
        return self.samples.can_inspect and 0 < rate * horizons.progress(self.samples)[0] < thresholds.PLATEAU

    @cached_property
    def has_flat_rows(self) -> bool:
        return len(Series(self.trace.steps, self.trace.steps).doublings(1)) >= FLAT_ROWS

    @cached_property
    def restless(self) -> list[Gauge]:
        """The gauges that are not flat."""
        return [gauge for gauge in self.gauges if not _is_flat(gauge, self.trace)] if self.has_flat_rows else []

    def is_flat(self) -> bool:
        # An experiment may have seen entries pile up too slowly for the counters to show yet.
        is_known_to_grow = any(limit.is_partial for stage in self.samples.stages for limit in stage.limits)
        return self.has_flat_rows and not (self.restless or self.rises or is_known_to_grow)

    def is_flat_for_long_enough(self) -> bool:
        seconds = horizons.progress(self.samples)[1]
        if seconds < horizons.seconds_for_flat(self.samples) or not self.is_flat():
            return False
        if self.misses_wanted_floor():
            return False
        noise = (gauge.series.doublings(1).floor(0) for gauge in self._memory_gauges())
        return seconds >= horizons.longest_flat() or max(noise) <= thresholds.FINE_FLOOR

    def misses_wanted_floor(self) -> float:
        """By what factor the floor is too coarse for a neighbouring release's leak to show; 0 if it is not."""
        wanted = self.samples.wanted_floor
        floor = max(of_memory(self.floors()).values()) if wanted and self.has_flat_rows else 0
        return floor / wanted if wanted and floor >= wanted else 0

    def is_settling(self) -> bool:
        """Not flat, but all that still rises is the slack of a full cache. It counts only when time has run out."""
        return bool(self.restless) and all(map(_is_slack, self.restless))

    def has_levelled(self) -> bool:
        """Whether growth has all but stopped, compared with the last two doublings."""
        return any(
            gauge.series[-FLAT_ROWS:].line.slope < thresholds.NEGLIGIBLE * gauge.series.doublings(2).line.slope
            for gauge in self.restless
        )

    def has_just_filled_a_cache(self) -> bool:
        """A large rise in one counter has ended. The others may only be following it."""
        spans = (each.series.doublings(2) for each in self.gauges if each.counter not in self.rises)
        return not self.runaway and any(
            span.values[-1] - span.values[0] > thresholds.PLATEAU
            and span[-thresholds.LEAST_ROWS :].line.slope < thresholds.NEGLIGIBLE * span.line.slope
            and span[: len(span) // 2].is_steady()
            for span in spans
            if len(span) >= GROWTH_ROWS
        )

    def is_worth_more_time(self) -> bool:
        """It is not flat yet, a cache has only just filled, or the wanted floor or wait is within reach."""
        if 0 < self.misses_wanted_floor() < thresholds.MOST_BUDGETS or horizons.awaits_the_clock(self.samples):
            return True
        if self.is_settling():
            return self.has_levelled()
        return bool(self.restless)

    def floors(self) -> dict[Counter, float]:
        spans = {gauge: gauge.series.doublings(1) for gauge in self.gauges}
        return {gauge.counter: span.floor(_least_rise(gauge, span)) for gauge, span in spans.items()}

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
    span, late = gauge.series.doublings(2), gauge.series.doublings(1)
    # A jump in the first rows widens the scatter by enough to pass for noise.
    if not late.is_flat(gauge.drift) or gauge.series.may_double_again(gauge.drift):
        return False
    # One fall, as when an allocator gives back a region, can outweigh all that was gained before and after it.
    mended = late.without_largest_fall()
    if mended.rise > gauge.drift and mended.is_steady():
        return False
    # Within the drift, a clear line still counts: if the counter is exact, or it is a block for each step.
    if late.rise > max(gauge.resolution, thresholds.CLEARANCE * late.line.scatter) and gauge.resolution < gauge.drift:
        return False
    return not (span.line.slope >= thresholds.FINE_FLOOR and len(span) >= GROWTH_ROWS and span.is_steady())


def _least_rise(gauge: Gauge, span: Series) -> float:
    """That `_is_flat` would not have passed."""
    if _is_slack(gauge):
        return max(gauge.drift, span.rise)
    is_still = max(span.values) - min(span.values) <= gauge.resolution / thresholds.CLEARANCE
    return gauge.resolution if is_still else gauge.drift


def _is_slack(gauge: Gauge) -> bool:
    """A full cache goes on replacing its entries, and the allocator gives them blocks that fit less well. So the heap
    creeps for about ten turnovers, ever more slowly, by under a hundredth of the cache."""
    full = gauge.series.last(1 - thresholds.FULL_SHARE).values[0]
    small = gauge.series.values[-1] - full <= thresholds.NEGLIGIBLE**2 * (full - gauge.series.after_warm_up())
    span = gauge.series.doublings(1)
    return gauge.counter is Counter.HEAP and small and len(span) > 2 and span.rise > 0 and span.is_fading()


def _sustained(gauge: Gauge, trace: Trace) -> Rise | None:
    span = gauge.series.doublings(2)
    # Twice the drift leaves a band between flat and growing, where the run just goes on.
    if len(span) < GROWTH_ROWS or span.values[-1] <= span.values[0] or span.rise < 2 * gauge.drift:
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
    span = gauge.series.last_rise(gauge.too_much_for_a_cache, GROWTH_ROWS)
    if near_limit and not (span and span.is_steady()):
        # Only what drove the process to its limit: that accounts for most of the recent rise in size.
        span = gauge.series.last_rise(gauge.too_much // 16, thresholds.LEAST_ROWS + 1)
    return Rise(growth_of(gauge.counter, span), span.width) if span and span.is_steady() else None
