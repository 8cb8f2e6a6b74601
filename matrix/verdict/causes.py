"""Where live memory does not keep growing: what else would a user have seen, and which experiment shows it?"""

from dataclasses import dataclass
from statistics import median

from matrix.samples import Counter, Trace
from matrix.verdict.gauges import KIB, MIB, PLACES
from matrix.verdict.model import Place
from matrix.verdict.trend import Series

# Less than this is a step's own temporaries, or one young generation of small objects.
PILE = 1 * MIB
# A shorter wait for a drain may be the scheduler's doing.
LONG_DRAIN_SECONDS = 2.0
# Less garbage than this at every sample comes from taking the sample.
OWN_GARBAGE = 16 * KIB
# The first steps allocate workspaces and page in code. What they leave with the allocator is warm-up.
WARM_UP_STEPS = 8
# Allocators keep a few MiB for reuse, and about a tenth more than a large process needs.
IDLE_LEAST, IDLE_SHARE = 6 * MIB, 0.1
# A level counts if it holds for this many rows at the end.
LAST_ROWS = 4
# Any framework's first call pages in several MiB of code, and takes a MiB or two of heap. A plateau is worth a verdict
# past that; in a small process, past a tenth of it.
PLATEAU, HEAP_PLATEAU, SMALL_PLATEAU, SMALL_PLATEAU_SHARE = 16 * MIB, 3 * MIB, 512 * KIB, 0.1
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
    """What a drain returns, or how long it takes, keeps pace with the burst. With a bounded queue, both stop rising."""
    if len(trace.bursts) < 3:
        return None
    # On a busy machine the engine may have caught up in one of them.
    for last in sorted(trace.bursts[-2:], key=lambda burst: -burst.drained):
        shorter = [burst for burst in trace.bursts if burst.steps * 3 <= last.steps]
        if not shorter or last.drained < PILE:
            continue
        more_memory = last.drained >= 2 * max(burst.drained for burst in shorter)
        # With few and slow steps, the running one's temporaries outweigh the queue.
        more_time = last.drain_seconds >= max(LONG_DRAIN_SECONDS, *(2 * burst.drain_seconds for burst in shorter))
        if more_memory or more_time:
            return Pile(last.drained, last.drained / last.steps)
    return None


def garbage(trace: Trace) -> Pile | None:
    usual = median(trace.collected[len(trace.collected) // 2 :])
    telling = [burst for burst in trace.bursts if burst.collected >= PILE / 4]
    # One burst alone may have caught a thread that was just ending.
    size = int(max([usual, *(burst.collected for burst in telling if len(telling) > 1)]))
    if size < PILE or not trace.bursts:
        return None
    # Once automatic collections set in they hide part of it, so take the burst that shows the most for each step.
    return Pile(size, max(burst.collected / burst.steps for burst in telling or trace.bursts))


def retention(trace: Trace) -> Plateau | None:
    """Memory that the process has taken and that nothing uses."""
    counters = trace.counters
    if Counter.DEVICE_RESERVED in counters:
        reserve = _difference(trace, Counter.DEVICE_RESERVED, Counter.DEVICE_ALLOCATED)
        if (late := _rise_after_warm_up(reserve)) >= PLATEAU:
            return Plateau(late, _plateau(reserve).step, "device allocator")
    if not {Counter.HELD, Counter.RSS} <= counters.keys():
        return None
    resident, heap, held = (Series(trace.steps, counters[each]) for each in (Counter.RSS, Counter.HEAP, Counter.HELD))
    unused = _difference(trace, Counter.RSS, Counter.HEAP)
    idle = min(_rise_after_warm_up(held), _rise_after_warm_up(unused))
    # What warm-up left counts too, if a trim returns it and it is most of what the process gained.
    returned = min(trace.trimmed or 0, min(unused.values[-LAST_ROWS:]) - unused.values[0])
    if returned > _plateau(heap).size:
        idle = max(idle, returned)
    # Beside a larger cache, trimming would not mend what the user sees.
    live = median(heap.last(0.5).values) - heap.values[0]
    least = max(IDLE_LEAST, IDLE_SHARE * resident.values[0], live)
    return Plateau(idle, _plateau(resident).step) if idle >= least else None


def plateau(trace: Trace) -> Plateau | None:
    """The largest rise from the level after setup, if it is worth planning for."""
    watched = (Counter.HEAP, Counter.RSS, Counter.CHILD_MEMORY, Counter.JAVA_HEAP, *PLACES)
    notable = []
    for counter in filter(trace.counters.__contains__, watched):
        values = trace.counters[counter]
        found = _plateau(Series(trace.steps, values), PLACES.get(counter, "host"))
        least: float = HEAP_PLATEAU if counter is Counter.HEAP else PLATEAU
        if counter is (Counter.HEAP if Counter.HEAP in trace.counters else Counter.RSS):
            least = min(least, max(SMALL_PLATEAU, SMALL_PLATEAU_SHARE * values[0]))
        if found.size >= least:
            notable.append(found)
    if notable and Counter.RSS in trace.counters:  # what to budget for is what `top` shows
        notable.append(_plateau(Series(trace.steps, trace.counters[Counter.RSS])))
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
    return Plateau(max(series.values) - start, max(1, step), place)


def _rise_after_warm_up(series: Series) -> int:
    warm = max(value for step, value in zip(series.steps, series.values, strict=True) if step <= WARM_UP_STEPS)
    return min(series.values[-LAST_ROWS:]) - warm


def _difference(trace: Trace, whole: Counter, part: Counter) -> Series:
    pairs = zip(trace.counters[whole], trace.counters[part], strict=True)
    return Series(trace.steps, [first - second for first, second in pairs])
