"""What the rule can ask for. `leakmatrix.measure` carries each out, and adds what it shows to the samples."""

from dataclasses import dataclass

from leakmatrix.samples import Counter


@dataclass(frozen=True)
class Start:
    """End the process, if there is one, and set up a fresh one."""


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
class Wait:
    """A sleeping thread ignores the clock, so wait a real minute, or until this much has come back."""

    counter: Counter
    enough: float


@dataclass(frozen=True)
class TakeCensus:
    """Count Python's objects. With steps, take them first, and compare with the census before."""

    steps: int = 0
    skip_time: bool = False
    wait: Wait | None = None


@dataclass(frozen=True)
class ReleaseHolders:
    """Step, empty these caches, let a minute pass, and read what is left."""

    steps: int
    caches: tuple[str, ...]
    counter: Counter
    wait: Wait | None = None


@dataclass(frozen=True)
class SkipMinutes:
    """Move the clock forward a few times, with a step after each, to find growth that goes by the clock."""


InProcess = Advance | RunBurst | Trim | Pause | ScanHeap | TakeCensus | ReleaseHolders | SkipMinutes
Experiment = Start | InProcess
