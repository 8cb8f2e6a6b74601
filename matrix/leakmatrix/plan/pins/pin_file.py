"""What a requirements or lock file says, whatever its format."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from packaging.markers import Marker

from leakmatrix.catalogue.python_names import names_a_patch, python_version, series
from leakmatrix.plan.pypi import ARCHITECTURE

Origin = Literal["index", "project", "git", "path", "URL"]
TEST_GROUPS = ("test", "tests", "testing")  # the extras and groups that a test needs
ALWAYS, NEVER = 'os_name == "posix"', 'os_name != "posix"'  # as markers, in the environments that leakmatrix builds


@dataclass(frozen=True, kw_only=True)
class Pin:
    """One entry. It holds no credentials."""

    name: str
    version: str | None  # None if the entry allows more than one release
    where: str = ""  # the file and line, for messages
    specifier: str = ""  # the releases that it allows, if not one
    extras: tuple[str, ...] = ()
    markers: tuple[str, ...] = ()  # it applies where any of them holds; empty: everywhere
    is_constraint: bool = False  # it installs nothing by itself
    is_optional: bool = False  # only an extra or an optional group needs it
    is_for_tests: bool = False  # only one of TEST_GROUPS needs it
    origin: Origin = "index"
    folder: str = ""  # of a project, as the file gives it
    index: str = ""  # the address of its index, where the file says
    file_host: str = ""  # otherwise where one of its files is, and that file's hashes
    hashes: frozenset[str] = frozenset()

    @property
    def requirement(self) -> str:
        extras = f"[{','.join(self.extras)}]" if self.extras else ""
        return f"{self.name}{extras}{f'=={self.version}' if self.version else self.specifier}"

    def applies_on(self, python: str) -> bool:
        return not self.markers or any(holds(Marker(marker), python) for marker in self.markers)


@dataclass(frozen=True, kw_only=True)
class PinFile:
    path: Path
    pins: tuple[Pin, ...]
    requires_python: str = ""
    python: str = ""  # the one that it was written for, where it says
    indexes: tuple[tuple[str, str], ...] = ()  # where each is named, and its address: any entry may be from these
    lacking: str = ""  # what it takes, beside this file, to tell which entries to install


def holds(marker: Marker, python: str, extra: str = "") -> bool:
    """In an environment that leakmatrix builds. Without a patch release, the solver picks a late one."""
    full = python_version(python) if names_a_patch(python) else f"{series(python)}.99"
    environment = {
        "python_version": series(python),
        "python_full_version": full,
        "implementation_version": full,
        "implementation_name": "cpython",
        "platform_python_implementation": "CPython",
        "os_name": "posix",
        "sys_platform": "linux",
        "platform_system": "Linux",
        "platform_machine": ARCHITECTURE,
        "extra": extra,
    }
    return marker.evaluate(environment | {"extras": frozenset(), "dependency_groups": frozenset()})


def without_addresses(text: str) -> str:
    """For quoting a damaged line, in which a credential could be anywhere in an address."""
    return " ".join("<address>" if "://" in word else word for word in text.split())
