"""A request, and the cells that answer it."""

from pathlib import Path
from typing import ClassVar, Protocol

from msgspec import Struct

from leakmatrix.catalogue.specs import Device, Handling, Index, Mounts, Probe, Proof, Recipe, Release

_APPLIES_ONLY = "applies only to"  # reports know such cells by these words, so they must stay
FROM_SOURCE = "built from source"


class Request(Struct, frozen=True, kw_only=True):
    """The question as typed, from the command line and the project's settings."""

    targets: tuple[str, ...] = ()
    probes: tuple[str, ...] = ()
    full: bool = False
    devices: tuple[Device, ...] = ()  # empty: the probe's own, or else the CPU
    pythons: tuple[str, ...] = ()  # "3.10", "3.12.6", "3.13t", or the path of an interpreter
    images: tuple[str, ...] = ()
    requirements: tuple[str, ...] = ()
    variables: tuple[tuple[str, str], ...] = ()
    pin_file: Path | None = None  # pins to start from
    source: Index | None = None  # None: each package's usual index
    loop: int | None = None
    arguments: tuple[str, ...] = ()  # for a script
    mounts: Mounts = ()
    handling: Handling = Handling()
    prereleases: bool = False
    budget: float | None = None
    # For a build of the user's own.
    build: str | None = None
    tag: str | None = None
    class_path: str | None = None


class OwnBuild(Struct, frozen=True):
    """What the user says of a build that they bring."""

    label: str
    tag: str  # of the source that it was built from
    class_path: str

    @property
    def series(self) -> str:
        """Without the tag, so that builds of several releases are compared with each other."""
        return ", ".join(filter(None, (self.tag and FROM_SOURCE, self.label)))

    @property
    def description(self) -> str:
        return with_tag(self.series, self.tag)


def with_tag(series: str, tag: str) -> str:
    return series.replace(FROM_SOURCE, f"{FROM_SOURCE} at tag {tag}", 1) if tag else series


class Source(Protocol):
    """Where a cell's environment comes from. `environment.backends.sources` has the back end for each kind."""

    verb: ClassVar[str]  # the command that measures in it
    is_reusable: ClassVar[bool]  # whether its contents are recorded, so that a stored result can stand for a new one

    @property
    def recipe(self) -> Recipe | None:
        """What leakmatrix installs, if anything."""

    @property
    def variant(self) -> tuple[str, ...]:
        """What tells its cells from other cells of the same release."""

    @property
    def options(self) -> dict[str, str]:
        """The command-line options that ask for it."""

    def targets(self, release: Release, proof: Proof | None) -> tuple[str, ...]:
        """The command-line arguments that ask for this release in it."""


class _NothingToInstall(Struct, frozen=True):
    verb: ClassVar[str] = "run"
    is_reusable: ClassVar[bool] = True

    @property
    def recipe(self) -> None:
        return None

    @property
    def variant(self) -> tuple[str, ...]:
        return ()

    @property
    def options(self) -> dict[str, str]:
        return {}


class Interpreter(_NothingToInstall, frozen=True):
    """A Python that is already there. Its packages can change at any time, and nothing records it."""

    verb: ClassVar[str] = "check"
    is_reusable: ClassVar[bool] = False

    path: Path

    def targets(self, release: Release, proof: Proof | None) -> tuple[str, ...]:
        return ()


class Image(_NothingToInstall, frozen=True):
    """A Docker image that is already there."""

    reference: str

    @property
    def variant(self) -> tuple[str, ...]:
        return (self.reference,)

    @property
    def options(self) -> dict[str, str]:
        return {"--image": self.reference}

    def targets(self, release: Release, proof: Proof | None) -> tuple[str, ...]:
        return (release.package,) if proof else ()


class NoBuild(_NothingToInstall, frozen=True):
    """Known before building anything: this cell is `unavailable`."""

    reason: str
    advice: str = ""

    def targets(self, release: Release, proof: Proof | None) -> tuple[str, ...]:
        return (f"{release.package}=={release.version}",)


class PlannedCell(Struct, frozen=True, kw_only=True):
    # For an Interpreter or Image, `version` is empty until the agent reports it; `package` may be empty too.
    release: Release
    source: Source
    proof: Proof | None
    probe: Probe
    device: Device
    requirements: tuple[str, ...] = ()  # the user's extra ones, already part of a Recipe
    variables: tuple[tuple[str, str], ...] = ()  # the user's; values may be secret
    budget: float | None = None
    wanted_floor: float | None = None  # look until a leak of this rate would show
    own_build: OwnBuild | None = None


def not_applicable_reason(probe: Probe) -> str:
    return f"{probe.name} {_APPLIES_ONLY} {' and '.join(probe.applies_to)}"


def means_not_applicable(reason: str, probe_name: str) -> bool:
    return reason.startswith(f"{probe_name} {_APPLIES_ONLY}")
