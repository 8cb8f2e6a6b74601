"""Turns what a watch saw in snapshots into findings."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise
from statistics import median

from leakmatrix import units
from leakmatrix.sightings import Sighting
from leakmatrix.text import listing
from leakmatrix.verdict.judgement import Evidence, Finding, Verdict
from leakmatrix.verdict.steadiness import LEAST_POINTS, Curve

HOUR, POINTER_BYTES = 3600, 8
LEAST_BYTES, LEAST_FREE_BYTES, LEAST_COUNT = 16 << 10, 1 << 20, 3
# Stale pointers in a large object lead to a few new blocks by chance. So where no entries are added, it must gain this.
LEAST_SHARE = 0.02
VERDICTS = {"lost": Verdict.LEAK, "garbage": Verdict.DEFERRED, "free": Verdict.RETAINED}
EVIDENCE: dict[str, Evidence] = {"lost": "lost", "held": "held", "native": "held"}


@dataclass(frozen=True)
class Cause:
    """One growth, in all the processes that have it."""

    sightings: list[Sighting]
    verdict: Verdict
    rise: float
    per_second: float  # 0 for a cache that has become full
    when_full: int | None

    @property
    def first(self) -> Sighting:
        return self.sightings[0]

    def allowed(self) -> "Cause":
        return replace(self, verdict=Verdict.CLEAN)

    def finding(self, total_per_second: float, names_processes: bool) -> Finding:
        first = self.first
        return Finding(
            verdict=self.verdict,
            reason=self._reason(total_per_second, names_processes)
            + " It is allowed." * (self.verdict is Verdict.CLEAN),
            evidence=EVIDENCE.get(first.kind),
            holder=first.holder + "[...]" * bool(first.counts) if first.holder else None,
            bytes_per_step=self.per_second / 1000,
            bytes_per_hour=self.per_second * HOUR,
            plateau_bytes=self.when_full,
            types=tuple(first.types),
            kept_by=first.kept_by or None,
        )

    def _reason(self, total_per_second: float, names_processes: bool) -> str:
        first, pids = self.first, sorted({each.pid for each in self.sightings})
        share = f", {min(1, self.per_second / total_per_second):.0%} of the growth" if total_per_second else ""
        rate = f"{units.size(self.per_second * HOUR)} an hour{share}"
        where = f" in process{'es' * (len(pids) > 1)} {listing(list(map(str, pids)))}" * names_processes
        count = sum(Curve(each.seconds, each.counts).per_second for each in self.sightings if each.counts)
        if first.kind == "lost":
            most = [f"{listing(first.types)} objects"] * bool(first.types)
            most += [f"blocks of {units.size(first.block_size)}"] * bool(first.block_size)
            return f"Memory is lost{where} ({rate}): nothing points to {_pace(count, 'new blocks')}" + (
                f", mostly {' and '.join(most)}." if most else "."
            )
        if first.kind == "garbage":
            return f"Cycles of {listing(first.types)} objects wait for Python's collector{where} ({rate})."
        if first.kind == "free":
            return f"The allocator keeps memory that the program has freed{where} ({rate})."
        keeper = f"{first.kept_by} {first.version}" * bool(first.version)
        if first.kind == "native":
            return f"The variables of {first.holder}{f' ({keeper})' * bool(keeper)} hold more and more{where} ({rate})."
        name = first.holder_type.rpartition(".")[2].replace("_lru_cache_wrapper", "function's cache")
        owner = f" of {keeper}" if keeper else " of the standard library" * (first.kept_by == "python")
        what = f"It is a{'n' * (name[:1].lower() in 'aeio')} {name}{owner}{',' * bool(owner and where)}{where}."
        if self.when_full is not None:
            state = f"has {first.counts[-1]:,} of at most" if self.per_second else "is full, with"
            return f"{first.holder} {state} {first.limit:,} entries: {units.size(self.when_full)} when full. {what}"
        gains = f"gains {_pace(count, 'entries')}" if count else "holds more and more"
        limit = f" Its limit of {first.limit:,} entries does not stop it in time." * bool(first.limit)
        return f"{first.holder} {gains} ({rate}). {what}{limit}"


def causes(sightings: list[Sighting], memory_limit: int, total_per_second: float) -> list[Cause]:
    """Largest first. The total is the rate at which the program's memory keeps rising, if it does."""
    groups: dict[tuple[Verdict, str], list[Cause]] = {}
    for sighting in sightings:
        for cause in _cause(sighting, memory_limit, total_per_second):
            groups.setdefault((cause.verdict, sighting.holder), []).append(cause)
    joined = [
        Cause(
            [each.first for each in same],
            same[0].verdict,
            sum(each.rise for each in same),
            sum(each.per_second for each in same),
            None if same[0].when_full is None else sum(each.when_full or 0 for each in same),
        )
        for same in groups.values()
    ]
    return sorted(joined, key=lambda cause: (-cause.per_second, -cause.rise))


def _cause(sighting: Sighting, memory_limit: int, total_per_second: float) -> Iterator[Cause]:
    sizes = Curve(sighting.seconds, sighting.bytes)
    counts = Curve(sighting.seconds, sighting.counts or [0] * len(sighting.seconds))
    gains_entries = counts.keeps_rising(LEAST_COUNT)
    per_second = (
        counts.per_second * _entry_size(sighting) if gains_entries and sighting.kind == "held" else sizes.per_second
    )
    rise = per_second * sizes.span
    if rise < (LEAST_FREE_BYTES if sighting.kind == "free" else LEAST_BYTES):
        return
    if sighting.limit and counts.rise:
        is_full = sighting.counts[-1] >= sighting.limit
        when_full = round(sighting.bytes[-1] * sighting.limit / sighting.counts[-1])
        if (is_full or gains_entries) and when_full < memory_limit:
            yield Cause([sighting], Verdict.BOUNDED, rise, 0.0 if is_full else per_second, when_full)
            return
    if sighting.kind in ("lost", "garbage"):
        is_steady = gains_entries and sizes.keeps_rising(LEAST_BYTES)
    else:
        # Snapshots are few, so bursts look less steady in them than in the total.
        has_the_total = 0 < total_per_second < 2 * per_second and len(sizes.values) >= LEAST_POINTS
        is_steady = gains_entries or has_the_total or sizes.keeps_rising(LEAST_SHARE * sighting.bytes[-1])
    if is_steady:
        yield Cause([sighting], VERDICTS.get(sighting.kind, Verdict.GROWING), rise, per_second, None)


def _entry_size(sighting: Sighting) -> float:
    """A collection's length is exact. Its size jumps when its table grows, or a stale pointer leads to something."""
    steps = zip(pairwise(sighting.bytes), pairwise(sighting.counts), strict=True)
    return max(
        POINTER_BYTES, median((size - was) / (count - had) for (was, size), (had, count) in steps if count > had)
    )


def _pace(per_second: float, noun: str) -> str:
    unit, seconds = (
        ("a second", 1) if per_second >= 1 else ("a minute", 60) if per_second >= 1 / 60 else ("an hour", HOUR)
    )
    return f"{units.number(per_second * seconds)} {noun} {unit}"
