"""Finds what holds the memory that grows, and whether each holder has a limit."""

from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property

from leakmatrix.experiments import FindLimit, Restrain, TakeCensus
from leakmatrix.samples import COUNTS, Census, Counter, Holder, Limit, Restraints, Samples, Trace
from leakmatrix.verdict import thresholds
from leakmatrix.verdict.curves import MAPPINGS, Curves, Rise


class Depth(IntEnum):
    """How far the growth has been followed. Each step up earns a new look at the holders."""

    NONE = 0
    FIRST = 1  # only what can be found without tampering: a declared limit, or a queue
    HELD = 2  # long enough for a holder with no limit to be a leak
    LONG = 3  # as long as we look


@dataclass(frozen=True)
class Suspect:
    holder: Holder
    per_step: float
    limit: Limit | None  # None until it is looked for
    size_when_full: int | None

    @property
    def has_limit(self) -> bool:
        return self.limit is not None and self.limit.kind not in ("none", "untested", "too_large")

    @property
    def is_leak(self) -> bool:
        return self.limit is not None and self.limit.kind in ("none", "too_large")


@dataclass(frozen=True)
class Holding:
    """What the censuses since the last row show. They come in pairs, with steps between the two."""

    curves: Curves

    @cached_property
    def censuses(self) -> list[Census]:
        trace = self.curves.trace
        return [census for census in trace.censuses if census.after_row == len(trace.steps) - 1 and census.depth]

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
        return max(4, round(self.main.steps * thresholds.NEGLIGIBLE), min(2 * lull, self.main.steps // 2))

    @cached_property
    def suspects(self) -> list[Suspect]:
        """Largest first, from the last pair of censuses that found any."""
        pairs = self.censuses[1::2] if self.curves.rises else []
        return next(filter(None, map(self._suspects_in, reversed(pairs))), [])

    @property
    def is_unexplained(self) -> bool:
        """A container that happened to gain a little must not end the search for what holds the rest."""
        growth = self.main.growth
        least = thresholds.NEGLIGIBLE * growth.per_step if growth.counter is Counter.HEAP else 0
        return all(each.holder.weight and each.per_step < least and not each.is_leak for each in self.suspects)

    def _suspects_in(self, census: Census) -> list[Suspect]:
        growth, restraints = self.main.growth, self.curves.trace.restraints
        least = thresholds.NEGLIGIBLE * growth.per_step
        # A Python object may be only the handle of native memory, or of a descriptor.
        if not census.by_weight:
            least = thresholds.HOLDER_BYTES * min(1, growth.per_step if growth.counter in COUNTS else least)
        holders = [
            holder
            for holder in census.holders
            if holder.bytes >= max(least * census.steps, thresholds.HOLDER_LEAST)
            # What has grown all along holds more than it just gained. An object that was merely replaced does not.
            and (holder.limit or max(holder.total, holder.weight) >= thresholds.SAME_RATE * holder.bytes)
            and holder.path not in (*restraints.weighed, *restraints.buffers)
            and not (holder.is_level and self.curves.samples.stages[0] is not self.curves.trace)
        ]
        found = (self._suspect(holder, census.steps, holders) for holder in holders if census.steps)
        return sorted(found, key=lambda suspect: -suspect.per_step)

    @property
    def unlimited(self) -> list[Suspect]:
        return [suspect for suspect in self.suspects if not suspect.has_limit]

    @property
    def limited(self) -> list[Suspect]:
        """Without those that are too small to matter beside the others."""
        least = thresholds.NEGLIGIBLE * sum(suspect.per_step for suspect in self.unlimited)
        return [suspect for suspect in self.suspects if suspect.has_limit and suspect.per_step >= least]

    def next_experiment(self, depth: Depth) -> TakeCensus | FindLimit | Restrain | None:
        samples, taken = self.curves.samples, len(self.censuses)
        if taken < 2:
            return TakeCensus(self.window * taken, depth)
        if self.limited and self.limited[0] is self.suspects[0] and self.limited[0].holder.limit:
            return Restrain(self._restraints())
        is_final = depth >= Depth.HELD
        for suspect in self.suspects[: thresholds.TESTED_HOLDERS]:
            if not suspect.limit or (is_final and suspect.limit.kind == "untested" and not suspect.limit.is_final):
                holder = suspect.holder
                most = samples.memory_limit * (holder.entries / max(holder.total, holder.weight) or 1)
                window = self._steps_to_gain(holder)
                return FindLimit(holder.path, window, is_final, is_final and samples.is_confined, most)
        if self.limited:
            return Restrain(self._restraints())
        if depth is Depth.LONG and self.is_unexplained and taken < 4 and self.main.growth.counter not in COUNTS:
            return TakeCensus(self.window * (taken - 2), depth, by_weight=True)
        return None

    def _steps_to_gain(self, holder: Holder) -> int:
        """Enough new entries to tell a stop from chance, if that is quick."""
        trace, steps = self.curves.trace, self.censuses[-1].steps
        if not holder.entries:
            return max(1, steps // 4)
        per_entry = steps * holder.total / (holder.bytes * holder.entries)
        affordable = thresholds.BACKGROUND_SECONDS / 2 * trace.steps[-1] / trace.seconds[-1]
        return max(1, steps // 8, round(min(8 * per_entry, max(2 * per_entry, affordable))))

    def _suspect(self, holder: Holder, steps: int, all_holders: list[Holder]) -> Suspect:
        samples, trace = self.curves.samples, self.curves.trace
        # Python's own count leaves out the allocator's overhead, and what native code keeps for an object.
        size = max(holder.total, holder.weight)
        per_step = holder.bytes / steps * size / max(1, holder.total)
        limit, full = self._limit(holder, all_holders), None
        if limit and limit.kind in ("declared", "buffer"):
            full = round(size * holder.limit / max(1, holder.fill))
        elif limit and limit.kind == "cap":
            full = round(size * limit.entries / (holder.entries or size))
        elif limit and limit.seconds:
            full = round(per_step * limit.seconds * trace.steps[-1] / trace.seconds[-1])
        if limit and limit.kind in ("cap", "buffer") and (full or 0) > samples.memory_limit:
            limit = Limit(path=holder.path, kind="too_large", line=limit.line, is_final=True)
        return Suspect(holder, per_step, limit, full)

    def _limit(self, holder: Holder, all_holders: list[Holder]) -> Limit | None:
        samples, trace, path = self.curves.samples, self.curves.trace, holder.path
        if holder.weight and is_allowed(path, samples):
            return Limit(path=path, kind="allowed")
        if holder.weight and holder.is_record and holder.kept_by == "workload" and samples.ends:
            return Limit(path=path, kind="record")
        # Emptying a cache whose entries grow too would hide that growth.
        if holder.limit and not any(other.path.startswith(path) and not other.limit for other in all_holders):
            return Limit(path=path, kind="buffer" if holder.is_buffer else "declared")
        stages = samples.stages[: next(at for at, stage in enumerate(samples.stages) if stage is trace) + 1]
        tests = [(stage, limit) for stage in stages for limit in stage.limits if limit.path == path]
        if not tests:
            return None
        stage, limit = tests[-1]
        if stage is not trace and limit.kind in ("cap", "expiry") and _is_applied(limit, trace.restraints):
            return Limit(path=path, kind="none", line=limit.line, is_final=True)  # it grows all the same
        return limit

    def _restraints(self) -> Restraints:
        earlier = self.curves.trace.restraints
        limits = [suspect.limit for suspect in self.limited if suspect.limit]

        def paths(*kinds: str) -> list[str]:
            return [limit.path for limit in limits if limit.kind in kinds]

        return Restraints(
            emptied=earlier.emptied + paths("declared"),
            buffers=earlier.buffers + paths("buffer"),
            weighed=earlier.weighed + paths("allowed", "record", "queue", "janitor"),
            skipped_seconds=max([earlier.skipped_seconds, *(each.seconds for each in limits if each.kind == "expiry")]),
            factors=earlier.factors | {name: factor for limit in limits for name, factor in limit.factors.items()},
        )


def is_allowed(path: str, samples: Samples) -> bool:
    """A name covers what is inside it, and may leave out the module or function that the path starts with."""
    parts = _parts(path)
    return any(
        parts[start : start + len(wanted)] == wanted
        for wanted in filter(None, map(_parts, samples.allow))
        for start in range(len(parts))
    )


def _parts(path: str) -> list[str]:
    return [part for part in path.replace("[", ".").replace("]", ".").split(".") if part]


def _is_applied(limit: Limit, restraints: Restraints) -> bool:
    return limit.seconds <= restraints.skipped_seconds and limit.factors.keys() <= restraints.factors.keys()


def full_cache(trace: Trace, grown: int) -> Holder | None:
    """The declared cache that accounts for a plateau of this size."""
    holders = trace.censuses[-1].holders if trace.censuses and not trace.censuses[-1].steps else []
    return next((each for each in holders if each.bytes * thresholds.SAME_RATE >= grown), None)
