"""How fast cells grow, in words."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Sequence

from leakmatrix.analysis.rows import WORKLOAD, Row
from leakmatrix.text import listing, plural, size
from leakmatrix.units import MILLISECONDS_PER_HOUR, number
from leakmatrix.verdict.judgement import Finding, Verdict

# Allocator overhead moves a rate by several percent between builds, however narrow its interval.
CHANGED_RATE_RATIO = 1.2
PILING_UP = (Verdict.LEAK, Verdict.GROWING, Verdict.BACKLOG, Verdict.DEFERRED)
UNPROVED = "That is not proved to be a leak."
_COUNTED = (("descriptor", "descriptors"), ("thread", "threads"), ("child process", "child processes"))


def figure(row: Row) -> str:
    """The one figure that fits in a cell of the matrix."""
    if row.verdict is Verdict.BOUNDED and row.plateau_bytes:
        return f"at {size(row.plateau_bytes)}"
    if row.verdict not in PILING_UP:
        return ""
    amounts = _amounts([row])
    return amounts[0] + " an hour" * row.is_by_time if amounts else ""


def figures(rows: Sequence[Row]) -> str:
    """The first amount that `loss` gives."""
    return "".join(_amounts(rows)[:1])


def magnitude(row: Row) -> float:
    """To put the largest growth first. A process runs out of descriptors or threads before it runs out of memory."""
    return math.inf if any(_counts(row)) else row.bytes_per_step or 0


def outcome(row: Row) -> str:
    return f"{row.look} {figure(row)}".rstrip()


def loss(rows: Sequence[Row]) -> str:
    """Such as "38 B per empty NDArray", or "1 descriptor and 2 KiB to 3 KiB per call"."""
    places = sorted({row.place for row in rows if row.place and row.place != "host"})
    where = f" in the {listing(places)}" if places else ""
    return f"{listing(_amounts(rows)) or 'memory'}{where} per {unit(rows[0])}"


def losing(rows: Sequence[Row], is_plural: bool = False) -> str:
    """As a predicate. Only a proved leak is said to lose memory."""
    s = "" if is_plural else "s"
    return f"lose{s} {loss(rows)}" if all(row.proved for row in rows) else f"grow{s} by {loss(rows)}"


def describe(finding: Finding, row: Row) -> str:
    """One of the row's findings, without its verdict."""
    rate = finding.bytes_per_hour if row.is_by_time else finding.bytes_per_step
    owner = "the workload" if finding.kept_by == WORKLOAD else finding.kept_by
    parts = (
        rate and f"{size(rate)} per {unit(row)}",
        finding.plateau_bytes and f"up to {size(finding.plateau_bytes)}",
        finding.holder and f"in {finding.holder}",
        finding.evidence == "lost" and "that nothing points to",
        finding.types and f"of type {listing(finding.types)}",
        owner and f"kept by {owner}",
        finding.line and f"added at {finding.line}",
    )
    return ", ".join(part for part in parts if isinstance(part, str) and part) or finding.reason


def tally(proofs: Iterable[bool]) -> str:
    """Such as "2 leaks and 1 case of unproved growth"."""
    counts = Counter(proofs)
    unproved = [f"{plural(counts[False], 'case')} of unproved growth"] * bool(counts[False])
    return listing([plural(counts[True], "leak")] * bool(counts[True] or not unproved) + unproved)


def unit(row: Row) -> str:
    return "hour" if row.is_by_time else row.operation


def per_unit(row: Row, per_step: float) -> float:
    """What is stored by the millisecond is read by the hour."""
    return per_step * MILLISECONDS_PER_HOUR if row.is_by_time else per_step


def size_span(values: Sequence[float]) -> str:
    return _span(values, size)


def rate_differs(one: Row, other: Row) -> bool:
    """Whether two leaks differ by more than their intervals, and than builds ordinarily do."""
    if any(are_far_apart(a or 0, b or 0) for a, b in zip(_counts(one), _counts(other), strict=True)):
        return True
    slow, fast = sorted((one, other), key=lambda row: row.bytes_per_step or 0)
    slow_rate, fast_rate = slow.bytes_per_step or 0, fast.bytes_per_step or 0
    fast_low = fast_rate if fast.bytes_per_step_low is None else fast.bytes_per_step_low
    return are_far_apart(slow_rate, fast_rate) and (slow.bytes_per_step_high or slow_rate) < fast_low


def are_far_apart(one: float, other: float) -> bool:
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
    if are_far_apart(low, high) and written(low) != written(high):
        return f"{written(low)} to {written(high)}"
    return written(sorted(values)[len(values) // 2])
