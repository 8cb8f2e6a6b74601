"""Which series can show a leak, and how far each may move with nothing lost."""

from dataclasses import dataclass
from itertools import accumulate

from leakmatrix.samples import COUNTS, Counter, Trace
from leakmatrix.verdict import thresholds
from leakmatrix.verdict.model import Place
from leakmatrix.verdict.trend import Series

MAPPINGS = (Counter.MAPPED, Counter.SHARED)
PLACES: dict[Counter, Place] = {Counter.DEVICE_ALLOCATED: "device allocator", Counter.DRIVER: "driver"}
OF_CHILDREN = (Counter.CHILD_MEMORY, Counter.CHILD_RESIDENT)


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
    def too_much(self) -> int:
        return thresholds.TOO_MANY.get(self.counter, thresholds.TOO_MANY_BYTES)

    @property
    def too_much_for_a_cache(self) -> int:
        least_share = thresholds.TOO_MANY_BYTES / thresholds.TOO_MUCH_ADDRESS_SPACE
        return round(self.too_much / max(self.resident_share, least_share))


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
        ever_held = list(accumulate(trace.counters.get(Counter.HELD, []), max))
        found.append(Gauge(Counter.RSS, Series(trace.steps, _less(rss, ever_held)), thresholds.BACKSTOP_DRIFT, True))
    return found


def _resident_share(trace: Trace, counter: Counter) -> float:
    if counter not in (Counter.HEAP, Counter.BUNDLED, *MAPPINGS) or Counter.RSS not in trace.counters:
        return 1.0
    grown, resident = (trace.counters[each][-1] - trace.counters[each][0] for each in (counter, Counter.RSS))
    return min(1.0, resident / grown) if grown > 0 else 1.0


def _less(values: list[int], others: list[int] | None) -> list[int]:
    return [value - other for value, other in zip(values, others, strict=True)] if others else values
