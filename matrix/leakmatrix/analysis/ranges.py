"""Where leaks begin and end in a run of releases."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Generic, TypeVar

from leakmatrix.verdict.judgement import Verdict

T = TypeVar("T")


@dataclass(frozen=True)
class LeakRange(Generic[T]):
    """Leaking releases with no leak-free one between them. An end that nothing was measured beyond is None."""

    last_clean: T | None
    bad: tuple[T, ...]
    first_fixed: T | None

    @property
    def first_bad(self) -> T:
        return self.bad[0]

    @property
    def last_bad(self) -> T:
        return self.bad[-1]


def leak_ranges(verdicts: Iterable[tuple[T, Verdict]]) -> list[LeakRange[T]]:
    """`verdicts` is oldest first. A release without an answer is passed over: it neither ends nor extends a range."""
    ranges: list[LeakRange[T]] = []
    last_clean: T | None = None
    bad: list[T] = []
    for release, verdict in verdicts:
        if verdict.keeps_growing:
            bad.append(release)
        elif verdict.is_leak_free:
            if bad:
                ranges.append(LeakRange(last_clean, tuple(bad), release))
            last_clean, bad = release, []
    if bad:
        ranges.append(LeakRange(last_clean, tuple(bad), None))
    return ranges
