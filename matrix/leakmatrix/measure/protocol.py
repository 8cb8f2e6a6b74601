"""What the host and an agent say to each other, one JSON object a line. Each request gets one reply, or `Failed`.

{"do": "setup", "device", "version", "proof"}  ->  Ready
{"do": "observe", "budget", "most_bytes"}      ->  Observed  run a program as it is written
{"do": "advance", "steps", "max_growth"}       ->  Sample    step, draining every 32; then drain, collect and read
{"do": "burst", "steps", "max_growth"}         ->  BurstEnd  step with no drain; then drain, then collect
{"do": "trim"}                                 ->  Trimmed
{"do": "inspect", "request"}                   ->  Answers   a method of the agent's `Inspector`, in the worker
{"do": "finish"}                               ->  Finished  after the probe's teardown
{"do": "trace"}                                ->  Finished  for `explain`: trace the user's lines from now on

The supervisor answers these itself:

{"do": "survey", "steps", "thorough"}          ->  Survey    child processes, and files in memory
{"do": "prepare_children"}                     ->  Scannable have each Python child collect its garbage
{"do": "pause", "pid"}, {"do": "resume"}       ->  Paused
{"do": "read_paused", "name", "offset", ...}   ->  Pieces    of one of the paused process's files in /proc
{"do": "ask_children", "request", "only"}      ->  Answers   as "inspect", in each Python child or only in one
{"do": "show_stack"}                               no reply: it sends SIGQUIT to the worker

With `"thorough": true`, the collection of an advance skips no old objects.
Stepping stops early once the process has grown by `max_growth` bytes. The supervisor sends `Exited` if the measured
process ends, and ends everything when its own input closes.
"""

from typing import Any, Literal

from msgspec import Struct

from leakmatrix.own_run import OwnRun
from leakmatrix.samples import Reading


class Event(Struct, tag_field="event", kw_only=True):
    pass


class Ready(Event, tag="ready", kw_only=True):
    python: str = ""
    python_version: str = ""
    version: str = ""  # as installed, where a proof was asked for
    pid: int = 0  # the worker's, as the agent knows it
    runtime: Literal["python", "jvm"] = "python"
    allocator: str = ""
    objects_in_heap: bool = False
    can_inspect: bool = False
    ends: bool = False
    by_time: bool = False
    is_client: bool = False  # the worker only drives its children, so its own memory does not count
    sync_call: str = ""


class Observed(Event, tag="observed", kw_only=True):
    run: OwnRun | None


class Sample(Event, tag="sample", kw_only=True):
    steps: int
    seconds: float  # stepping and draining, without the collection and the reading
    collected: int
    counters: Reading
    near_limit: bool = False  # on the number of mappings
    # A probe may import its framework, or first use its device, inside a step.
    sync_call: str = ""
    driver_scope: Literal["", "process", "device"] = ""
    has_sleeper: bool = False
    is_parked: bool = False
    bundled: list[str] = []


class ChildSample(Struct, kw_only=True):
    counters: Reading
    has_sleeper: bool
    driver_scope: Literal["", "process", "device"] = ""


class Survey(Event, tag="survey", kw_only=True):
    python_children: list[ChildSample] = []
    other_children: list[Reading] = []
    memory_files: int | None = None  # None without /proc
    shares_shm: bool = False


class Scannable(Event, tag="scannable", kw_only=True):
    worker: int
    children: list[int]


class Paused(Event, tag="paused", kw_only=True):
    problem: str = ""
    page_size: int = 0


class Pieces(Event, tag="pieces", kw_only=True):
    pieces: list[bytes | None]  # compressed; None for one that has the checksum that was sent


class Answers(Event, tag="answers", kw_only=True):
    answers: list[Any]


class CensusStart(Struct, kw_only=True):
    """The addresses of objects, and whether the host can read the process."""

    roots: list[list[int]]
    hidden: list[int]
    full_caches: list[int]
    arrays: list[int]  # large tensors, whose data the host does not see
    is_readable: bool
    resident: int


class Study(Struct, kw_only=True):
    """What the code around a holder suggests."""

    line: str | None
    numbers: dict[str, bool]  # whether each is compared in a function that uses the holder
    may_be_reaped: bool
    has_other_threads: bool


class BurstEnd(Event, tag="burst", kw_only=True):
    steps: int
    seconds: float
    drained: int
    drain_seconds: float = 0.0  # the part of `seconds` that the drain took
    collected: int = 0


class Trimmed(Event, tag="trimmed", kw_only=True):
    bytes: int


class Finished(Event, tag="finished", kw_only=True):
    warnings: dict[str, int] = {}


class Failed(Event, tag="failed", kw_only=True):
    kind: Literal["unavailable", "missing_api", "raised", "wrong_release", "ended"]
    reason: str
    log: str = ""
    noun: str = "probe"
    is_exception: bool = False  # `reason` is then its type and message
    line: int | None = None  # in the probe's own file


class Exited(Event, tag="exited", kw_only=True):
    code: int  # negative: the signal that ended it


Reply = (
    Ready
    | Observed
    | Sample
    | Survey
    | Scannable
    | Paused
    | Pieces
    | Answers
    | BurstEnd
    | Trimmed
    | Finished
    | Failed
    | Exited
)
