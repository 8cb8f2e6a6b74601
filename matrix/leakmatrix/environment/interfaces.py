"""What every back end offers."""

import json
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol

from msgspec import Struct

from leakmatrix.catalogue.specs import Device, Probe
from leakmatrix.environment.sandbox.quota import Quota
from leakmatrix.plan.cells import Source

Progress = Callable[[str], None]  # says what is being done now; empty: still the same


class Origin(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """What a result records of its environment."""

    backend: str  # "docker" or "local"
    lock: str = ""  # a hash of the pins, the same on both back ends; for an existing environment, of what is in it
    image: str = ""
    packages: dict[str, str] = {}  # name to version, with the build after "=" for a conda package


@dataclass(frozen=True, kw_only=True)
class Limits:
    memory: int = 6 << 30  # room for a large model, and for the growth that proves a fast leak
    tasks: int = 4096  # processes and threads
    writes: int = 16 << 30  # bytes of files, or half of the free disk if that is less


@dataclass(frozen=True, kw_only=True)
class Launch:
    """Run `python AGENT/main.py`, with LEAKMATRIX_PROBE set to the probe's path as seen from inside."""

    probe: Probe
    device: Device
    limits: Limits
    variables: Mapping[str, str] = field(default_factory=dict)
    tools: Sequence[Path] = ()  # folders of this machine, readable inside at the same path
    output: Path | None = None  # a folder of this machine, writable inside at $LEAKMATRIX_OUTPUT
    start_seconds: float = 120.0  # for a service to answer

    @property
    def workload(self) -> str:
        """For LEAKMATRIX_WORKLOAD: what the agent cannot tell from the file."""
        return json.dumps(self.probe.described() | {"patience": self.start_seconds})


class Process(Protocol):
    """A running agent. Its standard input and output carry messages; its standard error is the log."""

    @property
    def pid(self) -> int | None:
        """As this machine sees it, if it can."""

    @property
    def refused(self) -> Sequence[str]:
        """The address of each connection that the sandbox has stopped."""

    @property
    def quota(self) -> Quota | None:
        """None without a sandbox."""

    def explain_denial(self, error: str) -> str:
        """Advice, if this error may be the sandbox's doing."""

    def send(self, line: bytes) -> None:
        """Does nothing once the agent is gone."""

    def receive(self, timeout: float) -> bytes | None:
        """The next line; None if none came in time; empty once the agent is gone."""

    def log(self) -> str:
        """The bounded end of what it printed."""

    def out_of_memory(self) -> bool:
        """Whether the back end itself ended it for passing the memory limit."""


class Environment(Protocol):
    @property
    def origin(self) -> Origin: ...

    def start(self, launch: Launch) -> AbstractContextManager[Process]:
        """Leaving the context ends the agent and all that it started."""


class Backend(Protocol):
    """Methods raise `Unavailable` or `BuildFailed`. They are safe across threads and across runs that share a cache."""

    @property
    def name(self) -> str: ...

    def identify(self, source: Source, progress: Progress) -> Origin:
        """What `prepare` would give, without building. With a bundled or cached lock it takes milliseconds."""

    def is_built(self, source: Source) -> bool:
        """Never solves or downloads."""

    def prepare(self, source: Source, progress: Progress) -> AbstractContextManager[Environment]:
        """Build if need be. Inside the context, the environment is safe from eviction."""


class Provider(Protocol):
    """The methods of a `Backend`, for one kind of source. It is given no other kind."""

    def identify(self, source: Any, progress: Progress) -> Origin: ...

    def is_built(self, source: Any) -> bool: ...

    def prepare(self, source: Any, progress: Progress) -> AbstractContextManager[Environment]: ...
