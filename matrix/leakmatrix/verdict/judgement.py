"""What the rule concludes."""

from enum import StrEnum
from functools import cached_property
from typing import Literal

from msgspec import Struct

from leakmatrix.samples import Counter

Place = Literal["host", "device allocator", "driver"]
Evidence = Literal["lost", "held", "trend"]


class Verdict(StrEnum):
    LEAK = "leak"
    GROWING = "growing"
    BACKLOG = "backlog"
    DEFERRED = "deferred"
    RETAINED = "retained"
    BOUNDED = "bounded"
    CLEAN = "clean"
    INCONCLUSIVE = "inconclusive"
    UNAVAILABLE = "unavailable"
    ERROR = "error"

    @cached_property
    def is_answer(self) -> bool:
        """The others are never drawn or counted as clean, and never taken as a boundary."""
        return self not in (Verdict.INCONCLUSIVE, Verdict.UNAVAILABLE, Verdict.ERROR)

    @cached_property
    def keeps_growing(self) -> bool:
        """Gates, `compare` and `bisect` treat the two alike. Only `leak` may be worded or drawn as proved."""
        return self in (Verdict.LEAK, Verdict.GROWING)

    @cached_property
    def is_leak_free(self) -> bool:
        return self.is_answer and not self.keeps_growing


class Growth(Struct, frozen=True, kw_only=True):
    """One counter that keeps growing, in its own unit per step."""

    counter: Counter
    per_step: float
    low: float
    high: float


class Finding(Struct, frozen=True, kw_only=True):
    """One separate growth. The fields that a `Judgement` has too mean the same."""

    verdict: Verdict
    reason: str = ""
    evidence: Evidence | None = None
    holder: str | None = None
    bytes_per_step: float | None = None
    bytes_per_hour: float | None = None
    plateau_bytes: int | None = None  # its size when full, or at its peak
    types: tuple[str, ...] = ()  # the Python types that it gains
    kept_by: str | None = None  # "workload" if the holder is the user's own, otherwise the package's name
    line: str | None = None  # the user's "file:line" that adds to it


class Judgement(Struct, frozen=True, kw_only=True):
    verdict: Verdict
    reason: str
    advice: str = ""
    steps: int = 0
    # For `leak`, `backlog` and `deferred`, how fast memory piles up; 0 for the other answers; None without an answer.
    bytes_per_step: float | None = None
    interval: tuple[float, float] | None = None
    place: Place | None = None
    growing: tuple[Growth, ...] = ()  # `leak` only; descriptors, threads and children can leak with no bytes
    bytes_per_million_steps: float | None = None
    bytes_per_hour: float | None = None
    floor_bytes_per_step: float | None = None  # the smallest leak that would have been seen
    plateau_bytes: int | None = None  # a `leak` can have one too: a cache that filled first
    plateau_step: int | None = None
    evidence: Evidence | None = None
    holder: str | None = None  # for `held`, the path from a root to what grows
    findings: tuple[Finding, ...] = ()  # largest first
    floors: dict[Counter, float] = {}  # the floor of each source of memory
    seconds: float | None = None  # for how long the steps ran
    suggested_budget: float | None = None
