"""Raw measurements, as they are stored. The verdict is a function of these alone."""

from enum import StrEnum
from typing import Literal

from msgspec import Struct


class Counter(StrEnum):
    """Bytes, except for the three counts."""

    HEAP = "heap"  # in use, by the allocator's own books; includes Python objects from 3.6 on
    HELD = "held"  # freed, but kept by the allocator
    MAPPED = "mapped"  # private writable mappings that are not the allocator's
    SHARED = "shared"  # all other address space: shared, file and reserved mappings
    RSS = "rss"
    USS = "uss"
    PSS = "pss"
    CHILD_MEMORY = "child_memory"
    JAVA_HEAP = "java_heap"
    DEVICE_ALLOCATED = "device_allocated"  # in use, by the framework's books
    DEVICE_RESERVED = "device_reserved"  # taken from the driver by the framework
    DRIVER = "driver"  # device memory in use, by the driver's books
    DESCRIPTORS = "descriptors"
    THREADS = "threads"
    CHILDREN = "children"


COUNTS = frozenset({Counter.DESCRIPTORS, Counter.THREADS, Counter.CHILDREN})
Reading = dict[Counter, int]


class Burst(Struct, frozen=True, kw_only=True):
    """Steps with nothing between them, and then a drain."""

    steps: int
    drained: int  # live bytes that the drain gave back
    collected: int = 0  # and that a collection gave back after it
    drain_seconds: float = 0.0


class Trace(Struct, kw_only=True, omit_defaults=True):
    """One fresh process. Row 0 is taken after setup; every row after a drain and a collection."""

    steps: list[int] = []
    seconds: list[float] = []  # spent stepping, up to this row
    counters: dict[Counter, list[int]] = {}
    collected: list[int] = []  # live bytes that this row's collection gave back
    detailed: dict[int, Reading] = {}  # USS and PSS by step: they walk the page tables, so only some rows have them
    bursts: list[Burst] = []
    trimmed: int | None = None  # resident bytes that a final trim gave back
    idle_drift: int | None = None  # how far the whole device's figure moved while the probe was paused
    near_limit: bool = False  # stopped short of a limit on memory, descriptors or threads
    wall_seconds: float = 0.0
    sampling_seconds: float = 0.0


class Failure(Struct, frozen=True, kw_only=True, omit_defaults=True):
    kind: Literal["unavailable", "missing_api", "build", "raised", "died", "hung", "limit", "wrong_release"]
    reason: str
    advice: str = ""
    log: str = ""


class Samples(Struct, kw_only=True, omit_defaults=True):
    """All that was measured for one cell. A second trace is there to confirm a leak."""

    traces: list[Trace] = []
    failure: Failure | None = None
    outside: bool = False  # watched from outside: a step is one millisecond
    runtime: Literal["python", "jvm"] = "python"
    allocator: str = ""  # whose books `heap` is read from; empty if nobody's
    objects_in_heap: bool = False
    sync_call: str = ""  # what drains queued work, as the user would write it
    driver_scope: Literal["", "process", "device"] = ""
    warnings: dict[str, int] = {}  # the framework's own leak warnings, counted by creation site
    budget: float = 0.0
