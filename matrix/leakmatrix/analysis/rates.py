"""How fast cells grow, in words."""

import math
from collections.abc import Callable, Sequence

from leakmatrix.analysis.rows import Row
from leakmatrix.text import listing, size
from leakmatrix.units import number
from leakmatrix.verdict.model import Verdict

# Allocator overhead moves a rate by several percent between builds, however narrow its interval.
CHANGED_RATE_RATIO = 1.2
PILING_UP = (Verdict.LEAK, Verdict.GROWING, Verdict.BACKLOG, Verdict.DEFERRED)
_COUNTED = (("descriptor", "descriptors"), ("thread", "threads"), ("child process", "child processes"))


def figure(row: Row) -> str:
    """The one figure that fits in a cell of the matrix."""
    if row.verdict is Verdict.BOUNDED and row.plateau_bytes:
        return f"at {size(row.plateau_bytes)}"
    if row.verdict not in PILING_UP:
        return ""
    amounts = _amounts([row])
    return amounts[0] + " an hour" * row.is_watch if amounts else ""


def magnitude(row: Row) -> float:
    """To put the largest growth first. A process runs out of descriptors or threads before it runs out of memory."""
    return math.inf if any(_counts(row)) else row.bytes_per_step or 0


def outcome(row: Row) -> str:
    return f"{row.verdict} {figure(row)}".rstrip()


def loss(rows: Sequence[Row]) -> str:
    """Such as "38 B per empty NDArray", or "1 descriptor and 2 KiB to 3 KiB per call"."""
    places = sorted({row.place for row in rows if row.place and row.place != "host"})
    where = f" in the {listing(places)}" if places else ""
    return f"{listing(_amounts(rows)) or 'memory'}{where} per {unit(rows[0])}"


def unit(row: Row) -> str:
    return "hour" if row.is_watch else row.operation


def per_unit(row: Row, per_step: float) -> float:
    """A watch is stored by the millisecond, and read by the hour."""
    return per_step * 3_600_000 if row.is_watch else per_step


def size_span(values: Sequence[float]) -> str:
    return _span(values, size)


def rate_differs(one: Row, other: Row) -> bool:
    """Whether two leaks differ by more than their intervals, and than builds ordinarily do."""
    if any(_far_apart(a or 0, b or 0) for a, b in zip(_counts(one), _counts(other), strict=True)):
        return True
    slow, fast = sorted((one, other), key=lambda row: row.bytes_per_step or 0)
    slow_rate, fast_rate = slow.bytes_per_step or 0, fast.bytes_per_step or 0
    fast_low = fast_rate if fast.bytes_per_step_low is None else fast.bytes_per_step_low
    return _far_apart(slow_rate, fast_rate) and (slow.bytes_per_step_high or slow_rate) < fast_low


def _far_apart(one: float, other: float) -> bool:
    return max(one, other) > CHANGED_RATE_RATIO * min(one, other)


def _counts(row: Row) -> tuple[float | None, ...]:
    return row.descriptors_per_step, row.threads_per_step, row.children_per_step


def _amounts(rows: Sequence[Row]) -> list[str]:
    amounts = []
    for (one, many), column in zip(_COUNTED, zip(*map(_counts, rows), strict=True), strict=True):
        if values := [per_unit(rows[0], value) for value in column if value]:
            count = _span(values, number)
            amounts.append(f"{count} {one if count == '1' else many}")
    if rates := [per_unit(row, row.bytes_per_step) for row in rows if row.bytes_per_step]:
        amounts.append(size_span(rates))
    return amounts


def _span(values: Sequence[float], written: Callable[[float], str]) -> str:
    low, high = min(values), max(values)
    if _far_apart(low, high) and written(low) != written(high):
        return f"{written(low)} to {written(high)}"
    return written(sorted(values)[len(values) // 2])
