"""The data files under images/, one for each framework. CONTRIBUTING.md describes their keys."""

import datetime
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Literal

from msgspec import Struct, structs
from packaging.version import InvalidVersion, Version

from leakmatrix.catalogue.specs import Device, Index, Release
from leakmatrix.catalogue.spelling import fold
from leakmatrix.catalogue.tables import convert, read_toml
from leakmatrix.errors import UsageError
from leakmatrix.locations import IMAGES

COMPLAINTS = IMAGES / "complaints.toml"


class Build(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True, rename="kebab"):
    """What a rule, or one release, says of an environment."""

    python: str = ""
    distribution: str = ""  # its name in the installed metadata, where that is not the package's
    distribution_version: str = ""
    module: str = ""
    conda_build: str = ""  # a pattern for the build string, where the package comes from conda-forge
    conda: tuple[str, ...] = ()
    pypi: tuple[str, ...] = ()
    pypi_without: tuple[str, ...] = ()
    maven: tuple[str, ...] = ()
    archive: str = ""
    library_dirs: tuple[str, ...] = ()
    variables: dict[str, str] = {}
    community: str = ""
    unavailable: str = ""  # why it cannot be built
    advice: str = ""


class Rule(Build, frozen=True, kw_only=True):
    """Applies where all of its conditions hold."""

    packages: tuple[str, ...] = ()
    versions: str = ""
    pythons: str = ""
    device: Device | None = None
    source: Index | None = None


class ReleaseTable(Build, frozen=True, kw_only=True):
    version: str
    order: str = ""
    aliases: tuple[str, ...] = ()
    date: datetime.date | None = None
    yanked: bool = False
    reported: str = ""
    reported_link: str = ""
    locks: tuple[Device, ...] = ()  # devices beside the CPU for which a lock is bundled


class PackageTable(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True, rename="kebab"):
    aliases: tuple[str, ...] = ()
    source: Literal["pypi", "conda", "maven"] = "pypi"
    conda_name: str = ""
    same_source: tuple[str, ...] = ()  # other distributions of the same code, which `audit` looks up here
    fails: dict[str, str] = {}  # a probe that catches the error, and the releases on which its operation only fails
    releases: tuple[ReleaseTable, ...] = ()


class Block(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """A part of the default matrix: each of these probes on each of these targets."""

    targets: tuple[str, ...]
    probes: tuple[str, ...]


class Framework(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    packages: dict[str, PackageTable] = {}
    devices: tuple[Device, ...] = ()  # empty: the one build serves any
    rules: tuple[Rule, ...] = ()
    default: tuple[Block, ...] = ()


@dataclass(frozen=True, eq=False)
class Package:
    name: str
    framework_name: str  # empty outside the catalogue
    framework: Framework
    table: PackageTable

    @cached_property
    def entries(self) -> list["Entry"]:
        """The releases that the catalogue lists, oldest first."""
        return sorted((Entry(self, row, listed=True) for row in self.table.releases), key=lambda entry: entry.version)


def _framework(name: str) -> Framework:
    path = IMAGES / f"{name}.toml"
    return convert(read_toml(path), Framework, str(path))


CPYTHON = Package("python", "python", Framework(), _framework("python").packages["python"])
FREE_THREADED_CPYTHON = Package("python-freethreading", "", Framework(), PackageTable(source="conda"))
INTERPRETERS = (CPYTHON, FREE_THREADED_CPYTHON)


@dataclass(frozen=True, eq=False)
class Entry:
    """One release, whether the catalogue lists it, an index does, or it is a wheel file."""

    package: Package
    row: ReleaseTable
    listed: bool = False
    wheel: Path | None = None

    @cached_property
    def version(self) -> Version:
        try:
            return Version(self.row.order or self.row.version)
        except InvalidVersion as error:
            problem = f"{self.package.framework_name}.toml: release {self.row.version!r} cannot be sorted"
            raise UsageError(problem, "Give it an 'order' that is a PEP 440 version.") from error

    @cached_property
    def release(self) -> Release:
        return Release(
            package=self.package.name,
            version=self.row.version,
            order=self.row.order,
            framework=self.package.framework_name,
            yanked=self.row.yanked,
            community=self.row.community,
            reported=self.row.reported,
            reported_link=self.row.reported_link,
        )


@cache
def frameworks() -> dict[str, Framework]:
    files = sorted(set(IMAGES.glob("*.toml")) - {COMPLAINTS}, key=lambda path: path.stem)
    return {path.stem: _framework(path.stem) for path in files}


@cache
def catalogue_packages() -> dict[str, Package]:
    return {
        name: CPYTHON if name == CPYTHON.name else Package(name, framework_name, framework, table)
        for framework_name, framework in frameworks().items()
        for name, table in framework.packages.items()
    }


@cache
def find_package(name: str) -> Package:
    """The catalogue's package by this name or alias, or else a PyPI package with no rules."""
    return _by_any_name().get(fold(name)) or Package(fold(name), "", Framework(), PackageTable())


@cache
def _by_any_name() -> dict[str, Package]:
    packages = (*catalogue_packages().values(), *INTERPRETERS)
    return {fold(name): package for package in packages for name in (package.name, *package.table.aliases)}


@cache
def built_by(package: Package, index: Index) -> Package:
    """The package as that index has it. The catalogue's locks and dates are of its usual builds only."""
    if package.table.source == index or package in INTERPRETERS:
        return package
    if package.table.source == "maven":
        raise UsageError(f"{package.name} comes from Maven, so --source does not apply to it")
    # A PyPI package's rules name wheels, which say nothing of conda-forge's build.
    framework = package.framework if index == "pypi" else Framework()
    return Package(
        package.name, package.framework_name, framework, structs.replace(package.table, source=index, releases=())
    )
