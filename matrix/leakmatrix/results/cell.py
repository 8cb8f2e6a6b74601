"""The stored form of a result. Released versions of it must stay readable: see docs/results.md."""

from collections.abc import Mapping
from typing import Literal

from msgspec import Struct

from leakmatrix.catalogue.specs import BUILD_NAMES, Device
from leakmatrix.environment.interfaces import Origin
from leakmatrix.samples import Samples
from leakmatrix.verdict.judgement import Judgement

FORMAT = 2  # 1 has no verdict `growing`: its `leak` includes growth that nothing proved


class Machine(Struct, frozen=True, kw_only=True, omit_defaults=True):
    id: str  # tells machines apart without naming them
    system: str  # "Linux 6.1"
    architecture: str
    processor: str
    cores: int
    memory: int
    gpu: str = ""


class ProbeRecord(Struct, frozen=True, kw_only=True, omit_defaults=True):
    sha256: str
    file: str  # its name, without the folder
    source: str
    summary: str = ""
    operation: str = ""
    upstream: tuple[str, ...] = ()
    complaint: str = ""
    on_purpose: bool = False
    imported: dict[str, str] = {}  # the source of the files that a probe of the catalogue imports, by name


class Culprit(Struct, frozen=True, kw_only=True, omit_defaults=True):
    name: str  # a function, a library or a Python type
    bytes_per_step: float
    stack: tuple[str, ...] = ()  # innermost frame first


class Explanation(Struct, frozen=True, kw_only=True, omit_defaults=True):
    profiler: str
    steps: tuple[int, int]  # the short run and the long one
    bytes_per_step: float  # all that the profiler saw growing, on the scale of the cell's rate
    stacks: tuple[Culprit, ...] = ()
    libraries: tuple[Culprit, ...] = ()
    types: tuple[Culprit, ...] = ()
    lines: tuple[Culprit, ...] = ()  # the Python code that was running when the memory was allocated
    line: str = ""  # the user's own, such as "app.py:14"
    library: str = ""  # the one that is to blame
    called: tuple[str, ...] = ()  # where none is, the libraries that a step calls


class Cell(Judgement, frozen=True, kw_only=True):
    """One probe, on one release, Python and device, on one machine."""

    format: Literal[1, 2] = 2
    key: str  # a hash of all that decides the result: equal keys may be reused
    package: str
    version: str
    python: str  # "3.6"; empty if there was no environment to ask
    probe: str
    device: Device
    # The next six are as in `catalogue.model.Release`.
    order: str = ""
    framework: str = ""
    yanked: bool = False
    community: str = ""
    reported: str = ""
    reported_link: str = ""
    requirements: tuple[str, ...] = ()  # the user's extra ones
    variables: tuple[str, ...] = ()  # names only, since values may be secret
    variant: str = ""  # tells apart cells that differ only in requirements, variables, wheel file, image or own build
    python_version: str = ""  # "3.12.6", with a "t" after it for a free-threaded build
    build: str = ""  # of the release: "PyPI", "conda-forge", "extra index", "wheel file", "Maven" or "archive"
    own_build: bool = False  # the user brought it, and `build` is their label for it
    source_tag: str = ""  # the tag that they built it from
    adjustments: tuple[str, ...] = ()  # sentences on what was added or changed to make the environment work
    date: str  # ISO 8601, UTC
    command: str  # reproduces the cell
    tool: str  # the version of leakmatrix
    machine: Machine
    environment: Origin
    probe_file: ProbeRecord
    samples: Samples
    explanation: Explanation | None = None


def build_of_cell(cell: Cell) -> str:
    """Cells of older releases do not say, but their list of packages does. Empty if nothing was installed."""
    return cell.build or installed_build(cell.package, cell.version, cell.environment.packages)


def installed_build(package: str, version: str, packages: Mapping[str, str]) -> str:
    if packages.get(package) == version:
        return "extra index" if "+" in version else BUILD_NAMES["pypi"]
    # conda-forge may have it under another name, as torch is pytorch.
    on_conda = any(package in name and found.startswith(f"{version}=") for name, found in packages.items())
    return BUILD_NAMES["conda"] if on_conda else ""
