"""Raw measurements, as they are stored. The verdict is a function of these alone."""

from enum import StrEnum
from typing import Literal

from msgspec import Struct

from leakmatrix.own_run import OwnRun
from leakmatrix.sightings import Watch


class Counter(StrEnum):
    """Bytes, except for the three counts."""

    HEAP = "heap"  # in use, by the allocator's statistics; includes Python objects from 3.6 on
    HELD = "held"  # freed, but kept by the allocator
    MAPPED = "mapped"  # private writable mappings that are not the allocator's
    SHARED = "shared"  # all other address space: shared, file and reserved mappings
    PRIVATE = "private"  # resident, in no file and not the allocator's: bundled allocators, arenas and stacks
    BUNDLED = "bundled"  # in use, by the statistics of allocators that libraries bring with them
    MEMORY_FILES = "memory_files"  # /dev/shm, memfds and shared anonymous mappings
    RSS = "rss"
    FILE_PAGES = "file_pages"  # the part of RSS that is pages of mapped files
    USS = "uss"
    PSS = "pss"
    CHILD_MEMORY = "child_memory"  # the heap of Python children; without `child_resident`, the RSS of all children
    CHILD_RESIDENT = "child_resident"  # the written pages of the other children
    JAVA_HEAP = "java_heap"
    DEVICE_ALLOCATED = "device_allocated"  # in use, by the framework's statistics
    DEVICE_RESERVED = "device_reserved"  # taken from the driver by the framework
    DRIVER = "driver"  # device memory in use, by the driver's statistics
    PINNED = "pinned"  # pinned and managed memory that is mapped from the GPU driver's files
    DESCRIPTORS = "descriptors"
    THREADS = "threads"
    CHILDREN = "children"


COUNTS = frozenset({Counter.DESCRIPTORS, Counter.THREADS, Counter.CHILDREN})
METHOD = 3
Reading = dict[Counter, int]


class Burst(Struct, frozen=True, kw_only=True):
    """Steps with nothing between them, and then a drain."""

    steps: int
    drained: int  # live bytes that the drain gave back
    collected: int = 0  # and that a collection gave back after it
    drain_seconds: float = 0.0
    seconds: float = 0.0  # the steps and the drain


class Scan(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """A search for pointers to the heap blocks that were allocated since the last scan with `is_first`."""

    step: int
    is_first: bool = False
    lost: Reading = {}  # bytes that nothing points to, under `heap` and `child_memory`
    alike: Reading = {}  # those bytes, and the growth in blocks of the same sizes that only seem reachable
    blocks: int = 0
    types: dict[str, int] = {}  # of the Python objects among them that no other lost block points to


class Holder(Struct, frozen=True, kw_only=True, omit_defaults=True):
    path: str
    bytes: int  # as Python counts them: without what C code allocates for an object
    total: int = 0  # all that it holds
    weight: int = 0  # the bytes that came back when a copy of the process let go of it; 0 if there was no copy
    entries: int = 0  # 0 if it is no container
    fill: float = 0.0  # for a cache that declares a limit, how full it is and how full it can get
    limit: float = 0.0
    types: list[str] = []  # of its newest entries, or its own
    kept_by: str | None = None  # "workload", or a package
    through: str = ""  # the workload's own object inside which a package keeps it
    is_buffer: bool = False  # an array whose pages are being written; `fill` and `limit` are bytes
    is_level: bool = False  # a large container that has no more entries than it had
    is_record: bool = False  # a list of plain numbers, or of rows of them
    is_native: bool = False  # Python cannot see into it


class Census(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """A count of Python's objects. With no steps, it lists the largest caches; with steps, what grew in them."""

    after_row: int
    steps: int = 0
    holders: list[Holder] = []
    depth: int = 0  # how far the growth had been followed
    by_weight: bool = False  # the workload's variables were weighed instead
    skipped_time: bool = False  # this and the next two are of method 2 only
    has_sleeper: bool = False
    waited_for: int = 0


class Limit(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """What the search for one holder's limit found."""

    path: str = ""
    kind: Literal[
        "queue",  # it drains when the steps pause
        "janitor",  # a sleeping thread empties it
        "expiry",  # entries leave when the clock moves
        "cap",  # numbers in the code limit it
        "none",
        "untested",
        # The rule knows the others without an experiment.
        "declared",
        "buffer",
        "allowed",
        "record",
        "too_large",
    ]
    entries: float = 0.0  # when full; bytes, if it is no container
    seconds: float = 0.0  # within which an entry leaves
    factors: dict[str, float] = {}  # numbers in the code, by name, and what to multiply them by to make it full now
    line: str | None = None  # the user's that adds to it
    note: str = ""  # why it is untested
    is_partial: bool = False  # some entries outlived each lifetime
    is_final: bool = False  # every experiment that may run was tried


class Restraints(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """How holders are kept out of the counters, before each reading."""

    emptied: list[str] = []
    weighed: list[str] = []  # and subtracted
    buffers: list[str] = []  # their written pages are subtracted
    skipped_seconds: float = 0.0
    factors: dict[str, float] = {}


class ReleaseCycle(Struct, frozen=True, kw_only=True):
    """Method 2 only. More steps; then the declared caches were emptied, a minute passed, and the counters were read."""

    step: int
    seconds: float
    returned: int
    left: Reading


class Trace(Struct, kw_only=True, omit_defaults=True):
    """One fresh process. Row 0 is taken after setup; every row after a drain and a collection."""

    steps: list[int] = []
    seconds: list[float] = []  # spent stepping, up to this row
    counters: dict[Counter, list[int]] = {}
    collected: list[int] = []  # live bytes that this row's collection gave back
    detailed: dict[int, Reading] = {}  # USS and PSS by step: they walk the page tables, so only some rows have them
    bursts: list[Burst] = []
    trimmed: int | None = None  # resident bytes that a final trim gave back
    idle_drift: int | None = None  # how far a figure that others share moved while the probe was paused
    thorough_step: int = 0  # the last row whose collection skipped no old objects
    scans: list[Scan] = []
    not_scanned: str = ""  # why a scan could not run
    censuses: list[Census] = []
    limits: list[Limit] = []
    restraints: Restraints = Restraints()
    releases: list[ReleaseCycle] = []
    growth_per_skipped_minute: int | None = None  # the least that memory rose by when the clock was moved forward
    interrupted: str = ""  # the kind of failure that ended an experiment which a probe need not survive
    has_sleeper: bool = False  # a thread waits on a timer
    parked_step: int = 0  # the last row at which all other threads waited with no timeout
    near_limit: bool = False  # stopped short of a limit on memory, descriptors or threads
    wall_seconds: float = 0.0
    sampling_seconds: float = 0.0
    sample_cost: float = 0.0  # in seconds, lately


class Failure(Struct, frozen=True, kw_only=True, omit_defaults=True):
    kind: Literal["unavailable", "missing_api", "build", "raised", "died", "hung", "limit", "wrong_release", "ended"]
    reason: str
    advice: str = ""
    log: str = ""


class Samples(Struct, kw_only=True, omit_defaults=True):
    """All that was measured for one cell. Before method 3, a second trace may confirm the first."""

    traces: list[Trace] = []
    restrained: list[Trace] = []  # the same process goes on, from step 0 again, each time with more holders restrained
    failure: Failure | None = None
    outside: bool = False  # watched from outside: a step is one millisecond
    watch: Watch | None = None
    runtime: Literal["python", "jvm"] = "python"
    allocator: str = ""  # whose statistics `heap` is read from; empty if nobody's
    objects_in_heap: bool = False
    sync_call: str = ""  # what drains queued work, as the user would write it
    driver_scope: Literal["", "process", "device"] = ""
    warnings: dict[str, int] = {}  # the framework's own leak warnings, counted by creation site
    method: int = 1  # how it was measured and judged. Results of an older method are not reused
    budget: float = 0.0
    is_budget_fixed: bool = False  # the user gave it, so it is not extended
    memory_limit: int = 0
    wanted_floor: float | None = None  # a neighbouring release leaks this slowly, so look until it would show
    loop_line: int | None = None  # for a script, where the loop is whose pass is a step; 0 if all of it is
    other_loops: list[int] = []  # only in results of method 2: the script's loops that were not repeated
    own_run: OwnRun | None = None
    step: str = ""  # what a program's steps are, such as "passes of the loop on line 5"
    by_time: bool = False  # the work never pauses, and a step is one millisecond
    ends: bool = False  # the loop that is stepped has an end of its own
    can_inspect: bool = False  # scans, censuses and releases can be run
    bundled: list[str] = []  # the libraries whose allocators `bundled` adds up
    shares_shm: bool = False  # `memory_files` includes other programs' files in /dev/shm
    allow: tuple[str, ...] = ()  # holders that the user accepts
    is_confined: bool = False  # nothing that it does reaches the user's files or servers, so it can be tampered with
    works_elsewhere: bool = False  # the probe ran on another release, so a name that it misses here is no fault of its

    @property
    def is_by_time(self) -> bool:
        """A step is a millisecond."""
        return self.outside or self.by_time

    @property
    def stages(self) -> list[Trace]:
        return self.traces[:1] + self.restrained
