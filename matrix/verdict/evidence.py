"""What one process's samples show: growth, no growth, or neither yet."""

from dataclasses import dataclass

from matrix.samples import Counter, Samples, Trace
from matrix.verdict import horizons
from matrix.verdict.gauges import Gauge, gauges
from matrix.verdict.model import Growth
from matrix.verdict.trend import SIGMAS, Series

# Growth is judged over two doublings of the run, and flatness over one: warm-up has the rest.
GROWTH_SHARE = 0.75
FLAT_SHARE = 0.5
# Two rows a window; at a limit, the fewest that give a line and a check of each half.
GROWTH_ROWS = 12
GROWTH_ROWS_AT_LIMIT = 5
FLAT_ROWS = 8
# A leak must rise by this many times its gauge's drift, which leaves a band where the run just goes on.
DRIFTS_TO_LEAK = 2
# Half of glibc's smallest block, which is 32 B: with a floor this fine, nothing is lost at every step.
FINE_FLOOR = 16.0
# A second process must show the same rate within this factor, over this share of the steps.
SAME_RATE = 2.0
CONFIRMING_SHARE = 1 / 8
# A cache has filled where growth falls to this share of what it was. One whose hit rate climbs fades more gently.
FILLED_SHARE = 0.1
# A full cache goes on replacing its entries, and the allocator gives them blocks that fit less well. So the heap
# creeps, ever more slowly, for about ten turnovers: by 0.5% of the cache in OpenVINO 2022.1.
SLACK_SHARE = 0.01
# Such a cache fills between these shares of the run: after warm-up, and well before the half that must be fading.
WARM_UP_SHARE, FULL_SHARE = 1 / 32, 0.4
# Block sizes and table growth bend even a noiseless line by about this much.
LEAST_UNCERTAINTY = 0.02


@dataclass(frozen=True)
class Evidence:
    samples: Samples
    trace: Trace

    def leaks(self) -> list[Growth]:
        """What has grown for so long, or by so much, that no cache explains it."""
        if len(self.trace.steps) < GROWTH_ROWS_AT_LIMIT:
            return []
        long_enough = horizons.reached(horizons.LEAK, self.samples, self.trace)
        runaway = self._among_gauges(runaway=True)
        if not (long_enough or runaway):
            return []
        return _without_echoes(self, self._among_gauges(runaway=False) | runaway)

    def confirms(self, leaks: list[Growth], steps: int) -> bool:
        """Whether this process repeats what an earlier one showed in so many steps."""
        if self.trace.steps[-1] < steps * CONFIRMING_SHARE and not self.trace.near_limit:
            return False
        own = self._among_gauges(runaway=False) | self._among_gauges(runaway=True)
        return any(
            1 / SAME_RATE <= own[leak.counter].per_step / leak.per_step <= SAME_RATE
            for leak in leaks
            if leak.counter in own
        )

    def is_flat(self) -> bool:
        return self._has_flat_rows() and not self.restless()

    def is_flat_for_long_enough(self) -> bool:
        if not horizons.reached(horizons.FLAT, self.samples, self.trace) or not self.is_flat():
            return False
        finest = self.gauges()[0]
        noisy = finest.series.last(FLAT_SHARE).floor(0) > FINE_FLOOR
        return not noisy or horizons.reached(horizons.NOISY, self.samples, self.trace)

    def is_settling(self) -> bool:
        """Not flat, but all that still rises is the slack of a full cache. It counts only when time has run out."""
        restless = self.restless()
        return bool(restless) and all(map(_is_slack, restless))

    def has_just_levelled(self) -> bool:
        """A cache has filled too lately for what follows it to be judged."""
        return any(
            gauge.series[-FLAT_ROWS:].line.slope < FILLED_SHARE * gauge.series.last(GROWTH_SHARE).line.slope
            for gauge in self.restless()
        )

    def restless(self) -> list[Gauge]:
        """The gauges that are not flat."""
        return [gauge for gauge in self.gauges() if not _is_flat(gauge)] if self._has_flat_rows() else []

    def floor(self, counter: Counter | None = None) -> float:
        gauge = next(gauge for gauge in self.gauges() if counter in (None, gauge.counter))
        span = gauge.series.last(FLAT_SHARE)
        return span.floor(max(gauge.drift, span.rise) if _is_slack(gauge) else gauge.drift)

    def gauges(self) -> list[Gauge]:
        return gauges(self.trace)

    def _has_flat_rows(self) -> bool:
        return len(Series(self.trace.steps, self.trace.steps).last(FLAT_SHARE)) >= FLAT_ROWS

    def _among_gauges(self, *, runaway: bool) -> dict[Counter, Growth]:
        found = (_runaway(gauge, self.trace.near_limit) if runaway else _sustained(gauge) for gauge in self.gauges())
        return {growth.counter: growth for growth in found if growth}


def _is_flat(gauge: Gauge) -> bool:
    if gauge.backstop:
        return not _sustained(gauge)
    span = gauge.series.last(GROWTH_SHARE)
    # Slow steps can lose a block each and still be within the drift.
    creeps = span.line.slope >= FINE_FLOOR and len(span) >= GROWTH_ROWS and span.is_steady()
    return gauge.series.last(FLAT_SHARE).is_flat(gauge.drift) and not creeps


def _is_slack(gauge: Gauge) -> bool:
    warm, full = (gauge.series.last(1 - share).values[0] for share in (WARM_UP_SHARE, FULL_SHARE))
    small = gauge.series.values[-1] - full <= SLACK_SHARE * (full - warm)
    span = gauge.series.last(FLAT_SHARE)
    return gauge.counter is Counter.HEAP and small and span.rise > 0 and span.is_fading()


def _sustained(gauge: Gauge) -> Growth | None:
    span = gauge.series.last(GROWTH_SHARE)
    if len(span) < GROWTH_ROWS or span.rise < DRIFTS_TO_LEAK * gauge.drift:
        return None
    if span.is_steady():
        return _growth(gauge, span)
    if gauge.series.is_doubling(gauge.drift):
        # Just after a jump it holds twice what it needs.
        rate = (span.values[-1] - span.values[0]) / span.width
        return Growth(counter=gauge.counter, per_step=rate, low=rate / 2, high=rate * 2)
    return None


def _runaway(gauge: Gauge, near_limit: bool) -> Growth | None:
    span = gauge.series.last_rise(gauge.too_much_for_a_cache, GROWTH_ROWS)
    if near_limit and not (span and span.is_steady()):
        # Only what drove the process to its limit: that accounts for most of the recent rise in size.
        span = gauge.series.last_rise(gauge.too_much // 16, GROWTH_ROWS_AT_LIMIT)
    return _growth(gauge, span) if span and span.is_steady() else None


def _growth(gauge: Gauge, span: Series) -> Growth:
    rate = span.line.slope
    margin = max(SIGMAS * span.line.error, LEAST_UNCERTAINTY * rate)
    return Growth(counter=gauge.counter, per_step=rate, low=rate - margin, high=rate + margin)


def _without_echoes(evidence: Evidence, growing: dict[Counter, Growth]) -> list[Growth]:
    """RSS follows most other counters, and would count their bytes twice."""
    if Counter.RSS in growing and evidence.samples.outside:
        growing.pop(Counter.MAPPED, None)
    elif growing.keys() & {Counter.HEAP, Counter.MAPPED, Counter.SHARED, Counter.JAVA_HEAP}:
        growing.pop(Counter.RSS, None)
    return list(growing.values())
