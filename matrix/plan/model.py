"""A request, and the cells that answer it."""

from pathlib import Path

from msgspec import Struct

from matrix.catalogue.model import Device, Probe, Proof, Recipe, Release


class Request(Struct, frozen=True, kw_only=True):
    """The question as typed, from the command line and the project's settings."""

    targets: tuple[str, ...] = ()
    probes: tuple[str, ...] = ()
    full: bool = False
    devices: tuple[Device, ...] = ()  # empty: the probe's own, or else the CPU
    pythons: tuple[str, ...] = ()  # "3.10", or the path of an interpreter
    images: tuple[str, ...] = ()
    requirements: tuple[str, ...] = ()
    variables: tuple[tuple[str, str], ...] = ()
    prereleases: bool = False
    budget: float | None = None


class Interpreter(Struct, frozen=True):
    """A Python that is already there; nothing is installed into it."""

    path: Path


class Image(Struct, frozen=True):
    """A Docker image that is already there."""

    reference: str


class NoBuild(Struct, frozen=True):
    """Known before building anything: this cell is `unavailable`."""

    reason: str
    advice: str = ""


Source = Recipe | Interpreter | Image | NoBuild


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
