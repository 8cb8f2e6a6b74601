"""Where live memory does not keep growing: what else would a user have seen, and which experiment shows it?"""

from dataclasses import dataclass
from statistics import median

from matrix.samples import Counter, Trace
from matrix.verdict.gauges import KIB, MIB, PLACES
from matrix.verdict.model import Place
from matrix.verdict.trend import Series

# Less than this is a step's own temporaries, or one young generation of small objects.
PILE = 1 * MIB
# Less garbage than this at every sample comes from taking the sample.
OWN_GARBAGE = 16 * KIB
# The first steps allocate workspaces and page in code. What they leave with the allocator is warm-up.
WARM_UP_STEPS = 8
# Allocators keep a few MiB for reuse, and about a tenth more than a large process needs.
IDLE_LEAST, IDLE_SHARE = 6 * MIB, 0.1
# Any framework's first call pages in several MiB. A plateau is worth a verdict past that, or past a tenth of the heap.
PLATEAU, SMALL_PLATEAU, SMALL_PLATEAU_SHARE = 16 * MIB, 512 * KIB, 0.1
# A plateau counts as reached at this share of its usual level.
REACHED = 0.95


@dataclass(frozen=True)
class Pile:
    size: int
    per_step: float


@dataclass(frozen=True)
class Plateau:
    size: int
    step: int
    place: Place = "host"


def leaves_garbage(trace: Trace) -> bool:
    return max(trace.collected[2:], default=0) > OWN_GARBAGE


def backlog(trace: Trace) -> Pile | None:
    """What a drain returns keeps pace with the burst. From a queue with a bound, it stops rising."""
    if len(trace.bursts) < 3:
        return None
    last = max(trace.bursts[-2:], key=lambda burst: burst.drained)  # the engine may have caught up in one
    shorter = [burst.drained for burst in trace.bursts if burst.steps * 3 <= last.steps]
    if shorter and last.drained >= max(PILE, 2 * max(shorter)):
        return Pile(last.drained, last.drained / last.steps)
    return None


def garbage(trace: Trace) -> Pile | None:
    usual = median(trace.collected[len(trace.collected) // 2 :])
    size = int(max([usual, *(burst.collected for burst in trace.bursts)]))
    if size < PILE or not trace.bursts:
        return None
    # Once automatic collections set in they hide part of it, so take the burst that shows the most for each step.
    telling = [burst for burst in trace.bursts if burst.collected >= PILE / 4] or trace.bursts
    return Pile(size, max(burst.collected / burst.steps for burst in telling))


def retention(trace: Trace) -> Plateau | None:
    """Memory that the process has taken and that nothing uses."""
    counters = trace.counters
    if Counter.DEVICE_RESERVED in counters:
        reserve = _difference(trace, Counter.DEVICE_RESERVED, Counter.DEVICE_ALLOCATED)
        if (late := _rise_after_warm_up(reserve)) >= PLATEAU:
            return Plateau(late, _plateau(reserve).step, "device allocator")
    if not {Counter.HELD, Counter.RSS} <= counters.keys():
        return None
    resident, held = Series(trace.steps, counters[Counter.RSS]), Series(trace.steps, counters[Counter.HELD])
    late = min(_rise_after_warm_up(held), _rise_after_warm_up(_difference(trace, Counter.RSS, Counter.HEAP)))
    idle = Plateau(max(late, trace.trimmed or 0), _plateau(resident).step)
    base = resident.values[0]
    # Even warm-up is worth a trim if that returns half of what the process started with.
    if late >= max(IDLE_LEAST, IDLE_SHARE * base) or (trace.trimmed or 0) >= max(IDLE_LEAST, base / 2):
        return idle
    return None


def plateau(trace: Trace) -> Plateau | None:
    """The largest rise from the level after setup, if it is worth planning for."""
    watched = (Counter.HEAP, Counter.RSS, Counter.CHILD_MEMORY, Counter.JAVA_HEAP, *PLACES)
    notable = []
    for counter in filter(trace.counters.__contains__, watched):
        values = trace.counters[counter]
        found = _plateau(Series(trace.steps, values), PLACES.get(counter, "host"))
        small = max(SMALL_PLATEAU, SMALL_PLATEAU_SHARE * values[0])
        exact = counter is Counter.HEAP or (counter is Counter.RSS and Counter.HEAP not in trace.counters)
        if found.size >= (min(PLATEAU, small) if exact else PLATEAU):
            notable.append(found)
    return max(notable, key=lambda found: found.size, default=None)


def plateau_under_leak(series: Series, rate: float) -> Plateau | None:
    """A cache that filled before the leak was left on its own."""
    rest = [round(value - rate * step) for step, value in zip(series.steps, series.values, strict=True)]
    found = _plateau(Series(series.steps, rest))
    return found if found.size >= max(PLATEAU, IDLE_SHARE * rate * series.steps[-1]) else None


def _plateau(series: Series, place: Place = "host") -> Plateau:
    start, settled = series.values[0], series.last(0.5).values
    level = start + REACHED * (median(settled) - start)
    step = next((step for step, value in zip(series.steps, series.values, strict=True) if value >= level), 0)
    return Plateau(max(settled) - start, max(1, step), place)


def _rise_after_warm_up(series: Series) -> int:
    warm = max(value for step, value in zip(series.steps, series.values, strict=True) if step <= WARM_UP_STEPS)
    return min(series.values[-4:]) - warm


def _difference(trace: Trace, whole: Counter, part: Counter) -> Series:
    pairs = zip(trace.counters[whole], trace.counters[part], strict=True)
    return Series(trace.steps, [first - second for first, second in pairs])
