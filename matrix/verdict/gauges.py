"""Which series can show a leak, and how far each may move with nothing lost."""

from dataclasses import dataclass
from itertools import accumulate

from matrix.samples import COUNTS, Counter, Trace
from matrix.verdict.model import Place
from matrix.verdict.trend import Series

KIB, MIB = 1 << 10, 1 << 20

DRIFT = {
    # Real frameworks' heaps move by up to 25 KB between windows.
    Counter.HEAP: 32 * KIB,
    Counter.JAVA_HEAP: 32 * KIB,
    Counter.DEVICE_ALLOCATED: 32 * KIB,
    # The kernel batches its page counts, and code is paged in as it is first run.
    Counter.RSS: 1 * MIB,
    Counter.CHILD_MEMORY: 1 * MIB,
    # Two of the arenas that Python 2.7 maps for its small objects.
    Counter.MAPPED: 512 * KIB,
    Counter.SHARED: 512 * KIB,
    # Two of the driver's pages.
    Counter.DRIVER: 4 * MIB,
    # A connection or a worker that is being replaced.
    Counter.DESCRIPTORS: 3,
    Counter.THREADS: 3,
    Counter.CHILDREN: 3,
}
# Where the allocator keeps books, RSS is only a backstop. Huge pages move it by 2 MiB at a time.
BACKSTOP_DRIFT = 8 * MIB

# Steady growth of this much is a leak however few steps it took. The largest framework cache that we know fills at
# 570 MB; 1,024 descriptors is the usual limit; and no pool has 1,000 threads or 200 workers.
TOO_MANY = {Counter.DESCRIPTORS: 700, Counter.THREADS: 1000, Counter.CHILDREN: 200}
TOO_MANY_BYTES = 1536 * MIB
# Pages that are never touched cost nothing, so they get further: OpenVINO's cache of compiled kernels maps 5 GiB.
TOO_MUCH_ADDRESS_SPACE = 16 * 1024 * MIB
ADDRESS_SPACE = (Counter.HEAP, Counter.MAPPED, Counter.SHARED)

PLACES: dict[Counter, Place] = {Counter.DEVICE_ALLOCATED: "device allocator", Counter.DRIVER: "driver"}


@dataclass(frozen=True)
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
    def too_much(self) -> int:
        return TOO_MANY.get(self.counter, TOO_MANY_BYTES)

    @property
    def too_much_for_a_cache(self) -> int:
        return round(self.too_much / max(self.resident_share, TOO_MANY_BYTES / TOO_MUCH_ADDRESS_SPACE))


def gauges(trace: Trace) -> list[Gauge]:
    """The first is the one that a small leak would show in, and so sets the stated floor."""
    columns = {counter: trace.counters[counter] for counter in DRIFT if counter in trace.counters}
    if Counter.DRIVER in columns:
        # What the framework has reserved is judged by its own books.
        columns[Counter.DRIVER] = _less(columns[Counter.DRIVER], trace.counters.get(Counter.DEVICE_RESERVED))
        # Device memory takes address space in the process too.
        columns.pop(Counter.SHARED, None)
    backstop = Counter.HEAP in columns
    found = [
        Gauge(counter, Series(trace.steps, values), DRIFT[counter], resident_share=_resident_share(trace, counter))
        for counter, values in columns.items()
        if not (counter is Counter.RSS and backstop)
    ]
    if backstop and Counter.RSS in columns:
        # It shows memory lost inside a region that another allocator mapped up front.
        ever_held = list(accumulate(trace.counters.get(Counter.HELD, []), max))
        found.append(
            Gauge(Counter.RSS, Series(trace.steps, _less(columns[Counter.RSS], ever_held)), BACKSTOP_DRIFT, True)
        )
    return found


def _resident_share(trace: Trace, counter: Counter) -> float:
    if counter not in ADDRESS_SPACE or Counter.RSS not in trace.counters:
        return 1.0
    grown, resident = (trace.counters[each][-1] - trace.counters[each][0] for each in (counter, Counter.RSS))
    return min(1.0, resident / grown) if grown > 0 else 1.0


def _less(values: list[int], others: list[int] | None) -> list[int]:
    return [value - other for value, other in zip(values, others, strict=True)] if others else values
