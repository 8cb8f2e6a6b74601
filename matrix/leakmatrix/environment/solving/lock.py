"""The exact contents of an environment. A lock names no host, so it works against any mirror."""

import hashlib
import platform
import re
from functools import lru_cache
from pathlib import Path

import msgspec
from msgspec import Struct

from leakmatrix.catalogue.specs import Recipe
from leakmatrix.errors import LeakmatrixError, UsageError
from leakmatrix.files import write_atomically
from leakmatrix.locations import IMAGES, cache_dir
from leakmatrix.plan.index_address import bare_address, extra_indexes

BUNDLED_LOCKS = IMAGES / "locks"
MACHINE = platform.machine()
SUBDIR = "linux-64" if MACHINE == "x86_64" else f"linux-{MACHINE}"
# Locks are solved for this glibc and not for the one at hand, so that one lock serves every machine and base image.
OLDEST_GLIBC = 28

Pins = dict[str, str]  # what it is, to the SHA-256 of its file


class Lock(Struct, frozen=True, kw_only=True, omit_defaults=True, forbid_unknown_fields=True):
    interpreter: Pins  # Python and what it needs, as "linux-64/python-3.6.15-hb7a2778_0_cpython.tar.bz2"
    conda: Pins = {}  # the other conda packages
    pypi: Pins = {}  # "numpy==1.14.6"
    maven: Pins = {}  # "org.slf4j:slf4j-api:1.7.7"
    built: tuple[str, ...] = ()  # those of `pypi` that the user pinned, and that are built from source here
    projects: dict[str, str] = {}  # the user's own by name, each with its place under `plan.projects.copies`
    adjustments: tuple[str, ...] = ()  # sentences on where the solver departed from the recipe

    @property
    def python(self) -> tuple[int, int]:
        version = next(version for name, version, _ in map(conda_parts, self.interpreter) if name == "python")
        major, minor = version.split(".")[:2]
        return int(major), int(minor)

    def packages(self) -> dict[str, str]:
        conda = map(conda_parts, self.interpreter | self.conda)
        return (
            {name: f"{version}={build}" for name, version, build in conda}
            | {name: version for name, _, version in (pin.partition("==") for pin in self.pypi)}
            | {name: version for name, _, version in (pin.rpartition(":") for pin in self.maven)}
            | dict.fromkeys(self.projects, "local")
        )


def conda_parts(pin: str) -> tuple[str, str, str]:
    """Name, version and build."""
    name, version, build = pin.partition("/")[2].removesuffix(".conda").removesuffix(".tar.bz2").rsplit("-", 2)
    return name, version, build


def digest(*parts: object) -> str:
    return hashlib.sha256(msgspec.json.encode(parts, order="deterministic")).hexdigest()[:16]


def file_sha256(path: Path) -> str:
    try:
        status = path.stat()
        return _sha256(path, status.st_size, status.st_ctime_ns)
    except OSError as error:
        raise UsageError(f"cannot read {path.name}: {error.strerror}") from error


@lru_cache(maxsize=256)
def _sha256(path: Path, *_unchanged_while: int) -> str:
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def safe_name(name: str) -> str:
    """Fit for a file and for an image's tag."""
    return re.sub(r"[^A-Za-z0-9_.]+", "-", name)[:80].strip("-.") or "environment"


def lock_name(recipe: Recipe) -> str:
    """Changes with whatever the solvers are given, and with nothing else."""
    wheels = [file_sha256(Path(path)) for path in recipe.wheel_files]
    wanted = digest(recipe.python, recipe.conda, recipe.pypi, recipe.pypi_without, wheels, recipe.maven, recipe.as_of)
    if recipe.base or recipe.constraints or recipe.projects:  # apart, so that the bundled locks keep their names
        wanted = digest(wanted, recipe.base, recipe.constraints, recipe.subject, recipe.projects)
    return f"{safe_name(recipe.name)}.{wanted[:8]}.{SUBDIR}.json"


def cached_locks() -> Path:
    """The number rises when the solver's rules change, so that what it got wrong is solved again.

    With another extra index, a name may mean another package.
    """
    extra = list(map(bare_address, extra_indexes()))
    return cache_dir() / "locks" / ("2" + f"-{digest(extra)}" * bool(extra))


def find_lock(recipe: Recipe) -> Lock | None:
    name = lock_name(recipe)
    return next(
        (read_lock(folder / name) for folder in (BUNDLED_LOCKS, cached_locks()) if (folder / name).is_file()), None
    )


def read_lock(path: Path) -> Lock:
    try:
        return msgspec.json.decode(path.read_text(encoding="utf-8-sig"), type=Lock)
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise LeakmatrixError(f"the lock {path} is damaged: {error}", "Delete it, and it is solved again.") from error


def write_lock(path: Path, lock: Lock) -> None:
    write_atomically(path, msgspec.json.format(msgspec.json.encode(lock, order="deterministic"), indent=1) + b"\n")
