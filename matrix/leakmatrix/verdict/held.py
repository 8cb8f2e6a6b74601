"""Finds what holds the memory that grows, and whether it would ever let go."""

from dataclasses import dataclass
from functools import cached_property

from leakmatrix.experiments import ReleaseHolders, TakeCensus, Wait
from leakmatrix.samples import COUNTS, Census, Counter, Holder, Trace
from leakmatrix.verdict import thresholds
from leakmatrix.verdict.curves import Curves, Rise, growth_of
from leakmatrix.verdict.gauges import MAPPINGS, Gauge, gauges
from leakmatrix.verdict.model import Growth


@dataclass(frozen=True)
class Holding:
    """The censuses since the last row: one to start from, one after more steps, and one after a skipped minute."""

    curves: Curves

    @cached_property
    def censuses(self) -> list[Census]:
        trace = self.curves.trace
        return [census for census in trace.censuses if census.after_row == len(trace.steps) - 1]

    @cached_property
    def main(self) -> Rise:
        def weight(rise: Rise) -> tuple[bool, bool, float]:
            return rise.growth.counter not in COUNTS, rise.growth.counter not in MAPPINGS, rise.growth.per_step

        return max(self.curves.rises.values(), key=weight)

    @property
    def window(self) -> int:
        """Long enough for growth that comes in lumps."""
        series = next(gauge.series for gauge in self.curves.gauges if gauge.counter is self.main.growth.counter)
        lull = series.last(self.main.steps / series.steps[-1]).longest_lull()
        return max(4, round(self.main.steps * thresholds.CONFIRMING_SHARE), min(2 * lull, self.main.steps // 2))

    @cached_property
    def holders(self) -> list[Holder]:
        """Largest first."""
        if len(self.censuses) < 2 or not (steps := self.censuses[1].steps):
            return []
        growth = self.main.growth
        share = thresholds.HOLDER_BYTES if growth.counter in COUNTS else thresholds.HOLDER_SHARE
        least = min(thresholds.HOLDER_BYTES, share * growth.per_step)
        # What has grown all along holds many windows' worth. An object that was merely replaced holds one.
        found = (
            holder
            for holder in self.censuses[1].holders
            if holder.limit or holder.total >= thresholds.HELD_WINDOWS * holder.bytes
        )
        return [holder for holder in found if holder.bytes >= max(least * steps, thresholds.HOLDER_LEAST)]

    @cached_property
    def caches(self) -> list[Holder]:
        """Those that declare a limit. Emptying one whose entries grow too would hide that growth."""
        others = [holder.path for holder in self.holders if not holder.limit]
        return [each for each in self.holders if each.limit and not any(path.startswith(each.path) for path in others)]

    @cached_property
    def lasting(self) -> list[Holder]:
        """Those with no limit that went on growing after a minute had passed, or could not be asked."""
        unlimited = [holder for holder in self.holders if not holder.limit]
        if len(self.censuses) < 3:
            return unlimited
        before, after = self.censuses[1:3]
        later = {holder.path: holder.bytes / max(1, after.steps) for holder in after.holders}
        return [
            each for each in unlimited if later.get(each.path, 0) * thresholds.SAME_RATE >= each.bytes / before.steps
        ]

    @property
    def limited(self) -> list[Holder]:
        """Those that stop growing: by a declared limit, or because their entries expire."""
        least = thresholds.HOLDER_SHARE * sum(holder.bytes for holder in self.lasting)
        found = (each for each in self.holders if each in self.caches or not (each.limit or each in self.lasting))
        return [holder for holder in found if holder.bytes >= least]

    def next_census(self) -> TakeCensus | None:
        trace, taken = self.curves.trace, len(self.censuses)
        if trace.near_limit or trace.releases:
            return None
        if taken < 2:
            return TakeCensus(self.window * taken)
        if taken == 2 and self.lasting:
            growth = self.main.growth
            wait = Wait(growth.counter, growth.per_step * self.main.steps) if self.censuses[1].has_sleeper else None
            return TakeCensus(self.window, skip_time=True, wait=wait)
        return None

    def next_release(self) -> ReleaseHolders:
        growth = self.main.growth
        # The first only empties what the run has gathered so far.
        steps = self.window if self.curves.trace.releases else 0
        wait = Wait(growth.counter, 0.9 * growth.per_step * steps) if self._has_to_wait else None
        return ReleaseHolders(steps, tuple(cache.path for cache in self.caches), growth.counter, wait)

    @cached_property
    def leftovers(self) -> list[Gauge]:
        """The counters with the limited holders emptied. None until there are enough readings."""
        cycles = self.curves.trace.releases[1:]
        if len(cycles) < (thresholds.SLOW_RELEASES if self._has_to_wait else thresholds.RELEASES):
            return []
        columns = {counter: [cycle.left.get(counter, 0) for cycle in cycles] for counter in cycles[-1].left}
        return gauges(Trace(steps=[cycle.step for cycle in cycles], counters=columns))

    def leftover_growth(self) -> list[Growth]:
        steady = (each for each in self.leftovers if each.series.line.slope > 0 and each.series.is_steady())
        return [
            growth_of(gauge.counter, gauge.series)
            for gauge in steady
            if gauge.series.rise > gauge.drift or gauge.series.line.slope >= thresholds.FINE_FLOOR
        ]

    def is_nothing_left(self) -> bool:
        flat = (gauge.series.is_flat(gauge.drift) for gauge in self.leftovers)
        return bool(self.leftovers) and all(flat) and not self.leftover_growth() and not self._outweighs_drift()

    def _outweighs_drift(self) -> bool:
        """Whether the lasting holders gain so much that flat counters can only mean a table between two doublings."""
        gained = sum(holder.bytes for holder in self.lasting) * (len(self.curves.trace.releases) - 1)
        return gained > thresholds.DRIFT[Counter.HEAP]

    def projected_plateau(self) -> int:
        """For a cache, its bytes for each entry so far, times its limit. For entries that expire, a minute's worth."""
        trace, holder = self.curves.trace, self.limited[0]
        if holder.limit:
            return round(max(0, trace.releases[0].returned) * holder.limit / holder.fill)
        return round(60 * self.main.growth.per_step * trace.steps[-1] / trace.seconds[-1])

    @property
    def _has_to_wait(self) -> bool:
        return any(census.waited_for > thresholds.DRIFT[self.main.growth.counter] for census in self.censuses)


def full_cache(trace: Trace, grown: int) -> Holder | None:
    """The declared cache that accounts for a plateau of this size."""
    holders = trace.censuses[-1].holders if trace.censuses and not trace.censuses[-1].steps else []
    return next((each for each in holders if each.bytes * thresholds.SAME_RATE >= grown), None)
