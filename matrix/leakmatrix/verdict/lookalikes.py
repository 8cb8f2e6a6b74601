"""Where live memory does not keep growing: what else would a user have seen, and which experiment shows it?"""

from dataclasses import dataclass
from statistics import median

from leakmatrix.experiments import RunBurst
from leakmatrix.samples import Counter, Samples, Trace
from leakmatrix.verdict import thresholds
from leakmatrix.verdict.curves import PLACES
from leakmatrix.verdict.judgement import Place
from leakmatrix.verdict.series import Series

# A plateau counts as reached at this share of its usual level.
REACHED = 0.95
BURST_BYTES, BURST_SECONDS = thresholds.LAST_BURST
OWN_GARBAGE = thresholds.DRIFT[Counter.HEAP] / 2  # less than this may come from taking the sample
LEVELLING = (
    *(Counter.HEAP, Counter.BUNDLED, Counter.JAVA_HEAP),
    *(Counter.CHILD_MEMORY, Counter.CHILD_RESIDENT, Counter.MEMORY_FILES),
)


@dataclass(frozen=True)
class Pile:
    size: int
    per_step: float


@dataclass(frozen=True)
class Plateau:
    size: int
    step: int
    place: Place = "host"


def next_burst(samples: Samples, trace: Trace) -> RunBurst | None:
    """Even past the budget: without them, a backlog would pass for clean."""
    if samples.by_time or (not samples.sync_call and max(trace.collected[2:], default=0) <= OWN_GARBAGE):
        return None
    room, steps = min(2 * BURST_BYTES, samples.memory_limit // 8), 2 ** len(trace.bursts)
    if len(trace.bursts) >= thresholds.REPEATS and not _is_piling_up_unseen(samples, trace):
        last = trace.bursts[-1]
        has_room = max(last.drained, last.collected) < room / 2 and last.steps == steps < trace.steps[-1]
        if not has_room or last.seconds >= _burst_seconds(trace):
            return None
    return RunBurst(2 * steps, room)


def _is_piling_up_unseen(samples: Samples, trace: Trace) -> bool:
    """Native memory never prompts a JVM to collect, so garbage that doubles with the burst is followed to a pile."""
    before, last = trace.bursts[-2:]
    has_doubled = last.collected >= max(OWN_GARBAGE, thresholds.DOUBLING_RATIO[0] * before.collected)
    has_time = last.steps == 2 * before.steps and last.seconds < samples.budget / 4
    return samples.runtime == "jvm" and has_doubled and has_time and not garbage(trace)


def _burst_seconds(trace: Trace) -> float:
    """On a busy machine a queue fills unevenly, so a drain that returns something without a trend gets longest."""
    if max(burst.drained for burst in trace.bursts) >= thresholds.PILE / 4:
        return BURST_SECONDS if backlog(trace) else thresholds.BACKGROUND_SECONDS
    little_garbage = trace.bursts[-1].collected >= OWN_GARBAGE and not garbage(trace)
    return BURST_SECONDS if little_garbage else thresholds.NEGLIGIBLE * BURST_SECONDS


def backlog(trace: Trace) -> Pile | None:
    """What a drain returns, or how long it takes, keeps pace with the burst. With a bounded queue, both stop rising."""
    if len(trace.bursts) < thresholds.REPEATS:
        return None
    # On a busy machine the engine may have caught up in one of them.
    for last in sorted(trace.bursts[-2:], key=lambda burst: -burst.drained):
        shorter = [burst for burst in trace.bursts if burst.steps * 3 <= last.steps]
        if not shorter or last.drained < thresholds.PILE:
            continue
        more_memory = last.drained >= 2 * max(burst.drained for burst in shorter)
        # With few and slow steps, the running one's temporaries outweigh the queue.
        more_time = last.drain_seconds >= 2 * max(BURST_SECONDS, *(burst.drain_seconds for burst in shorter))
        if more_memory or more_time:
            return Pile(last.drained, last.drained / last.steps)
    return None


def garbage(trace: Trace) -> Pile | None:
    usual = median(trace.collected[len(trace.collected) // 2 :])
    telling = [burst for burst in trace.bursts if burst.collected >= thresholds.PILE / 4]
    # One burst alone may have caught a thread that was just ending.
    size = int(max([usual, *(burst.collected for burst in telling if len(telling) > 1)]))
    if size < thresholds.PILE or not trace.bursts:
        return None
    # Once automatic collections set in they hide part of it, so take the burst that shows the most for each step.
    return Pile(size, max(burst.collected / burst.steps for burst in telling or trace.bursts))


def retention(trace: Trace) -> Plateau | None:
    """Memory that the process has taken and that nothing uses."""
    counters = trace.counters
    if Counter.DEVICE_RESERVED in counters:
        reserve = _difference(trace, Counter.DEVICE_RESERVED, Counter.DEVICE_ALLOCATED)
        if (late := _rise_after_warm_up(reserve)) >= thresholds.PLATEAU:
            return Plateau(late, _plateau(reserve).step, "device allocator")
    if not {Counter.HELD, Counter.RSS} <= counters.keys():
        return None
    resident, heap, held = (Series(trace.steps, counters[each]) for each in (Counter.RSS, Counter.HEAP, Counter.HELD))
    unused = _difference(trace, Counter.RSS, Counter.HEAP)
    idle = min(_rise_after_warm_up(held), _rise_after_warm_up(unused))
    # What warm-up left counts too, if a trim returns it and it is most of what the process gained.
    returned = min(
        trace.trimmed or 0, *(min(each.values[-thresholds.LEAST_ROWS :]) - each.values[0] for each in (unused, held))
    )
    if returned > _plateau(heap).size:
        idle = max(idle, returned)
    # Beside a larger cache, trimming would not cure what the user sees.
    live = median(heap.doublings(1).values) - heap.values[0]
    least = max(thresholds.IDLE_LEAST, thresholds.NEGLIGIBLE * resident.values[0], live)
    return Plateau(idle, _plateau(resident).step) if idle >= least else None


def plateau(trace: Trace) -> Plateau | None:
    """The largest rise from the level after setup, if it is worth planning for."""
    counters = dict(trace.counters)
    if Counter.FILE_PAGES in counters:  # they are the system's cache, and shared memory has a counter of its own
        counters[Counter.RSS] = _difference(trace, Counter.RSS, Counter.FILE_PAGES).values
    notable = []
    for counter in filter(counters.__contains__, (*LEVELLING, *PLACES, Counter.RSS)):
        values = counters[counter]
        found = _plateau(Series(trace.steps, values), PLACES.get(counter, "host"))
        least: float = thresholds.HEAP_PLATEAU if counter in (Counter.HEAP, Counter.BUNDLED) else thresholds.PLATEAU
        if counter is (Counter.HEAP if Counter.HEAP in trace.counters else Counter.RSS):
            least = min(least, max(thresholds.SMALL_PLATEAU, thresholds.NEGLIGIBLE * values[0]))
        if found.size >= least:
            notable.append(found)
    if notable and Counter.RSS in counters:  # what to budget for includes the allocator's overhead
        notable.append(_plateau(Series(trace.steps, counters[Counter.RSS])))
    return max(notable, key=lambda found: found.size, default=None)


def file_pages_read(trace: Trace) -> int:
    """How much of the rise that `top` showed is pages of mapped files, if that is worth explaining."""
    pages, written = (trace.counters.get(each, [0]) for each in (Counter.FILE_PAGES, Counter.MEMORY_FILES))
    rise = pages[-1] - pages[0] - max(0, written[-1] - written[0])  # the kernel counts shared memory as files too
    return rise if rise >= thresholds.PLATEAU else 0


def heap_growth(trace: Trace) -> int:
    """Since warm-up, in the worker and its Python children."""
    heaps = (trace.counters[each] for each in (Counter.HEAP, Counter.CHILD_MEMORY) if each in trace.counters)
    return sum(_rise_after_warm_up(Series(trace.steps, values)) for values in heaps)


def has_filled_the_heap(trace: Trace) -> bool:
    return heap_growth(trace) >= thresholds.SMALL_PLATEAU and plateau(trace) is not None


def plateau_under_leak(series: Series, rate: float) -> Plateau | None:
    """A cache that filled before the leak was left on its own."""
    rest = [round(value - rate * step) for step, value in zip(series.steps, series.values, strict=True)]
    found = _plateau(Series(series.steps, rest))
    return found if found.size >= max(thresholds.PLATEAU, thresholds.NEGLIGIBLE * rate * series.steps[-1]) else None


def _plateau(series: Series, place: Place = "host") -> Plateau:
    start, settled = series.values[0], series.doublings(1).values
    level = start + REACHED * (median(settled) - start)
    step = next((step for step, value in zip(series.steps, series.values, strict=True) if value >= level), 0)
    return Plateau(max(series.values) - start, max(1, step), place)


def _rise_after_warm_up(series: Series) -> int:
    return min(series.values[-thresholds.LEAST_ROWS :]) - series.after_warm_up()


def _difference(trace: Trace, whole: Counter, part: Counter) -> Series:
    pairs = zip(trace.counters[whole], trace.counters[part], strict=True)
    return Series(trace.steps, [first - second for first, second in pairs])
