"""What the rule can ask for. `leakmatrix.measure` carries each out, and adds what it shows to the samples."""

from dataclasses import dataclass

from leakmatrix.samples import Counter, Restraints


@dataclass(frozen=True)
class Wait:
    """Let a program that is only watched run on, and add a row."""

    seconds: float


@dataclass(frozen=True)
class Advance:
    """Step, drain, collect, and add a row."""

    steps: int
    thorough: bool = False  # the collection skips no old objects


@dataclass(frozen=True)
class RunBurst:
    """Step with no drain, and see what a drain and a collection give back."""

    steps: int
    room: int  # bytes that it may pile up


@dataclass(frozen=True)
class Trim:
    """Ask the allocator to give its free memory back to the system."""


@dataclass(frozen=True)
class Pause:
    """Take no steps, and see whether a figure that other programs share still moves."""

    counter: Counter
    seconds: float


@dataclass(frozen=True)
class ScanHeap:
    """Look for new heap blocks that nothing points to."""

    is_first: bool


@dataclass(frozen=True)
class TakeCensus:
    """Count Python's objects. With steps, take them first, and compare with the census before."""

    steps: int = 0
    depth: int = 0
    by_weight: bool = False  # weigh the workload's variables instead, which sees into native objects


@dataclass(frozen=True)
class FindLimit:
    path: str
    window: int  # steps in which it gains several entries
    is_final: bool  # if not, only see whether it drains
    may_tamper: bool  # with the clock and with the numbers in the code
    most: float  # the entries that fit in memory; bytes, if it is no container


@dataclass(frozen=True)
class Restrain:
    """Start a new stage, whose rows leave out these holders."""

    restraints: Restraints


@dataclass(frozen=True)
class SkipMinutes:
    """Move the clock forward a few times, with a step after each, to find growth that goes by the clock."""


InProcess = Advance | RunBurst | Trim | Pause | ScanHeap | TakeCensus | FindLimit | Restrain | SkipMinutes
Experiment = InProcess | Wait
