"""Wheels and source distributions, through uv."""

import re
import shutil
import tomllib
import zipfile
from collections.abc import Collection, Sequence
from contextlib import suppress
from importlib.metadata import Distribution, distributions
from pathlib import Path
from typing import Any, NamedTuple

from msgspec.structs import replace
from packaging import tags
from packaging.pylock import PackageArchive, PackageSdist, PackageWheel, Pylock
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from packaging.version import Version

from leakmatrix.catalogue.python_names import minor
from leakmatrix.catalogue.specs import Recipe
from leakmatrix.environment.cache.entries import scratch
from leakmatrix.environment.solving.installers import NoSolution, NoWheel, run_pip, run_uv
from leakmatrix.environment.solving.lock import MACHINE, OLDEST_GLIBC, Lock, Pins, file_sha256
from leakmatrix.environment.solving.sdists import download_sdist, needs_compiler, no_wheel
from leakmatrix.errors import BuildFailed, Unavailable
from leakmatrix.plan.choose_python import has_wheel_for, runs_on, wheel_tags
from leakmatrix.plan.index_address import extra_indexes, with_credentials
from leakmatrix.plan.pins.reader import read_pin_file
from leakmatrix.plan.projects import copies
from leakmatrix.plan.pypi import pypi_releases
from leakmatrix.text import listing

OLDEST_FOR_UV = (3, 6)
NEWEST_GLIBC = 36  # Debian 12's, the default base image
# An old source distribution is built with these, and the versions of its own date do not run on a later Python.
BUILD_TOOLS = ("setuptools", "wheel")
BUILD_TOOLS_DATE = "2024-06-30"
BUILD_TOOLS_VERSION = "70.1.1"  # setuptools on that date
_PROJECTS = "projects"


class Solution(NamedTuple):
    """These fields of a `Lock`."""

    pypi: Pins
    built: tuple[str, ...]
    projects: dict[str, str]
    adjustments: tuple[str, ...] = ()

    def after(self, *sentences: str) -> "Solution":
        return self._replace(adjustments=(*sentences, *self.adjustments))


def solve(recipe: Recipe, prefix: Path) -> Solution:
    """`prefix` holds the recipe's Python, and whatever distributions conda-forge gives it."""
    # Passing over a private package's files for their lack of a date, uv would take PyPI's package of that name.
    if extra_indexes() and (changed := _without_dates(recipe)):
        return solve(changed[0], prefix).after(changed[1])
    try:
        return _with_wheels(recipe, prefix)
    except NoSolution as error:
        with suppress(NoSolution):
            if recipe.projects:
                sentence = (
                    "The requested versions were installed although they conflict with the project's requirements."
                )
                return _with_wheels(recipe, prefix, ["--overrides", "pinned.txt"]).after(sentence)
            if changed := _without_dates(recipe) or _with_pins_giving_way(recipe, prefix):
                return solve(changed[0], prefix).after(changed[1])
        raise error from None


def _without_dates(recipe: Recipe) -> tuple[Recipe, str] | None:
    """uv takes a file with no upload time for one that is too new."""
    names = [Requirement(text).name for text in (*recipe.pypi, *recipe.base)] or ["setuptools"]
    if not recipe.as_of or all(each.date for name in names for each in pypi_releases(name)):
        return None
    sentence = f"The index gives no upload times, so the dependencies are today's and not those of {recipe.as_of}."
    # A late one no longer has pkg_resources.
    setuptools = [] if "setuptools" in exactly_pinned(recipe) else [f"setuptools<={BUILD_TOOLS_VERSION}"]
    return replace(recipe, as_of="", pypi=(*recipe.pypi, *(setuptools if _assumed(recipe) else []))), sentence


def _with_pins_giving_way(recipe: Recipe, prefix: Path) -> tuple[Recipe, str] | None:
    """A target's release may need other versions than -r pins. uv keeps all those that it can."""
    if not recipe.base or recipe.subject == "pins":
        return None
    base = [Requirement(text) for text in recipe.base]
    loose = replace(recipe, base=tuple(f"{each.name}[{','.join(sorted(each.extras))}]" for each in base))
    with scratch() as folder:
        _write_lines(folder / "kept.txt", [f"{each.name}{each.specifier}" for each in base if is_exact(each)])
        try:
            _compile(loose, prefix, folder, "kept.txt", NEWEST_GLIBC, ["--no-annotate", "--no-header"], dated=False)
        except Unavailable:
            return None
        found = {pin.name: pin.version for pin in read_pin_file(folder / "kept.txt").pins}
    moved = {
        each.name: each for each in base if (found.get(each.name) or "") not in each.specifier and each.name in found
    }
    if not moved:
        return None
    changes = [f"{name}=={found[name]}" for name in moved if found[name]]
    kept = [text for text, each in zip(recipe.base, base, strict=True) if each.name not in moved]
    sentence = f"Changed from {recipe.base_file} to fit this release: {listing(changes, 20)}."
    return replace(recipe, base=(*kept, *changes)), sentence


def _with_wheels(recipe: Recipe, prefix: Path, options: Sequence[str] = ()) -> Solution:
    """A dependency with C code is moved to a release that has a wheel: built here, it would not be what users run."""
    with suppress(Unavailable):
        if not recipe.projects:  # uv may run a project's code even with this option, which is used outside the sandbox
            return _solve(recipe, prefix, OLDEST_GLIBC, ["--only-binary", ":all:"])[0]
    moved: dict[str, str] = {}
    while True:
        current = replace(recipe, constraints=(*recipe.constraints, *(f"{n}=={v}" for n, v in moved.items())))
        failure = None
        try:
            solution, compiled = _solve(current, prefix, NEWEST_GLIBC, options)
        except NoWheel as error:
            failure, compiled = error, [error.requirement]
        chosen = dict(pin.partition("==")[::2] for pin in compiled)
        with_wheel = {
            name: version
            for name in chosen.keys() - exactly_pinned(current)
            if (version := _nearest_with_wheel(name, chosen[name], recipe.python))
        }
        if not with_wheel:
            if failure:
                raise failure
            break
        moved |= with_wheel
    python = f"Python {recipe.python}"
    said = [f"{name} is {version}, the nearest release with a wheel for {python}." for name, version in moved.items()]
    said += [f"{pin} has no wheel for {python}, and was built without its C extension." for pin in compiled]
    return solution.after(*sorted(said))


def _nearest_with_wheel(name: str, version: str, python: str) -> str:
    """The next newer, or else the next older."""
    fitting = [each for each in pypi_releases(name) if has_wheel_for(each, python) and runs_on(each, python)]
    versions = [Version(each.version) for each in fitting if not each.yanked]
    versions = [each for each in versions if not each.is_prerelease]
    try:
        return str(min((each for each in versions if each >= Version(version)), default=None) or max(versions))
    except ValueError:
        return ""


def _solve(recipe: Recipe, prefix: Path, glibc: int, options: Sequence[str]) -> tuple[Solution, list[str]]:
    """With it, the dependencies that would be built from source although they have C code."""
    with scratch() as folder:
        _compile(recipe, prefix, folder, "pylock.toml", glibc, options)
        table = tomllib.loads((folder / "pylock.toml").read_text(encoding="utf-8"))
        given, pins, built, compiled = installed_versions(prefix), {}, [], []
        entries = [each for each in table.get("packages", []) if each["name"] not in given]
        projects = {each["name"]: _place(each, folder) for each in entries if "directory" in each or "vcs" in each}
        packages = [_selectable(each) for each in entries if each["name"] not in projects]
        lock = Pylock.from_dict({"lock-version": table["lock-version"], "created-by": "uv", "packages": packages})
        users_own = {Requirement(text).name for text in recipe.base}
        for package, file in lock.select(tags=_supported_tags(recipe.python)):
            assert isinstance(file, PackageWheel | PackageSdist | PackageArchive)
            pin = f"{package.name}=={package.version}"
            pins[pin] = file.hashes["sha256"] or file_sha256(_downloaded(file.url, folder))
            if file is package.sdist and package.name in users_own:
                built.append(pin)
            elif file is package.sdist and needs_compiler(_downloaded(file.url, folder)):
                if package.name in exactly_pinned(recipe):
                    raise no_wheel(package.name, recipe.python)
                compiled.append(pin)
        said = tuple(f"{pin} has no wheel for Python {recipe.python}, and was built from source." for pin in built)
        return Solution(pins, tuple(built), projects, said), compiled


def _selectable(entry: dict[str, Any]) -> dict[str, Any]:
    """uv has evaluated the markers, for another Python than the one that runs this. An index may give no SHA-256."""
    for file in (*entry.get("wheels", ()), *filter(None, map(entry.get, ("sdist", "archive")))):
        file["hashes"] = {"sha256": file.get("hashes", {}).get("sha256", "")}
    return {key: value for key, value in entry.items() if key not in ("marker", "requires-python")}


def _place(entry: dict[str, Any], folder: Path) -> str:
    """Of a project, or of one that it needs from its own repository."""
    path = (folder / entry.get("directory", {}).get("path", "/")).resolve()
    if not path.is_relative_to(folder.resolve() / _PROJECTS):
        raise Unavailable(f"the project needs {entry['name']} from git, or from a folder outside its repository")
    return str(path.relative_to(folder.resolve() / _PROJECTS))


def _downloaded(url: str | None, folder: Path) -> Path:
    return download_sdist(with_credentials(url or ""), folder / "download")


def _project_lines(places: Collection[str], folder: Path) -> list[str]:
    """Each build gets a copy of its own to write in."""
    for name in {Path(place.partition("[")[0]).parts[0] for place in places}:
        if not (copies() / name).is_dir():
            raise Unavailable(
                "a project from --with is built only on the machine that has it", "Leave out --scheduler."
            )
        shutil.copytree(copies() / name, folder / _PROJECTS / name)
    return [f"./{_PROJECTS}/{place}" for place in places]


def _compile(
    recipe: Recipe, prefix: Path, folder: Path, output: str, glibc: int, options: Sequence[str], dated: bool = True
) -> None:
    given = installed_versions(prefix)
    stand_ins = [f"{name} @ {_empty_wheel(name, version, folder).as_uri()}" for name, version in given.items()]
    wheels = [Path(path).as_uri() for path in recipe.wheel_files]
    projects = _project_lines(recipe.projects, folder)
    _write_lines(folder / "wanted.txt", [*recipe.pypi, *recipe.base, *wheels, *projects, *_assumed(recipe)])
    _write_lines(
        folder / "pinned.txt", [*stand_ins, *(t for t in recipe.pypi + recipe.base if Requirement(t).specifier)]
    )
    _write_lines(folder / "given.txt", [*stand_ins, *recipe.constraints])
    _write_lines(folder / "without.txt", recipe.pypi_without)
    files = ["wanted.txt", "--constraints", "given.txt", "--excludes", "without.txt", "-o", output, "--quiet"]
    target = ["--python-platform", f"{MACHINE}-manylinux_2_{glibc}", *(_dates(recipe) if dated else [])]
    is_users = bool(recipe.base or recipe.projects)
    run_uv(prefix / "bin" / "python", "compile", [*files, *target, *options], folder, compiler=is_users)


def _assumed(recipe: Recipe) -> list[str]:
    """Until 3.12 every environment had it, so releases of that time import pkg_resources without asking for it."""
    return ["setuptools"] if recipe.as_of and minor(recipe.python) < (3, 12) else []


def _dates(recipe: Recipe) -> list[str]:
    if not recipe.as_of:
        return []
    exempt = dict.fromkeys(BUILD_TOOLS, _end_of(max(recipe.as_of, BUILD_TOOLS_DATE)))
    exempt |= dict.fromkeys(exactly_pinned(recipe), "false")
    return [
        f"--exclude-newer={_end_of(recipe.as_of)}",
        *(f"--exclude-newer-package={n}={d}" for n, d in exempt.items()),
    ]


def _end_of(day: str) -> str:
    return f"{day[:10]}T23:59:59Z"


def exactly_pinned(recipe: Recipe) -> set[str]:
    requirements = map(Requirement, (*recipe.pypi, *recipe.base, *recipe.constraints))
    return {canonicalize_name(requirement.name) for requirement in requirements if is_exact(requirement)}


def is_exact(requirement: Requirement) -> bool:
    return any(each.operator in ("==", "===") and "*" not in each.version for each in requirement.specifier)


def _supported_tags(python: str) -> list[tags.Tag]:
    """Best first. A wheel that needs a newer glibc than the oldest is a last resort."""
    aliases = {17: "manylinux2014", 12: "manylinux2010", 5: "manylinux1"}
    glibcs = [*range(OLDEST_GLIBC, 4, -1), *range(OLDEST_GLIBC + 1, NEWEST_GLIBC + 1)]
    names = [name for glibc in glibcs for name in (f"manylinux_2_{glibc}", aliases.get(glibc)) if name]
    return wheel_tags(python, [f"{name}_{MACHINE}" for name in (*names, "linux")])


def installed_versions(prefix: Path) -> dict[str, str]:
    return {name: each.version for name, each in installed_distributions(prefix).items()}


def installed_distributions(prefix: Path) -> dict[str, Distribution]:
    found = distributions(path=[str(path) for path in prefix.glob("lib/python*/site-packages")])
    return {canonicalize_name(each.name): each for each in found if each.metadata.get_all("Name")}


def _empty_wheel(name: str, version: str, folder: Path) -> Path:
    """Stands for a conda package: the solver holds others to its version, and fetches neither it nor what it needs."""
    stem = f"{name.replace('-', '_')}-{version.replace('-', '_')}"
    path = folder / f"{stem}-py3-none-any.whl"
    with zipfile.ZipFile(path, "w") as wheel:
        wheel.writestr(f"{stem}.dist-info/METADATA", f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n")
        wheel.writestr(f"{stem}.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
        wheel.writestr(f"{stem}.dist-info/RECORD", "")
    return path


def install(lock: Lock, recipe: Recipe, prefix: Path) -> None:
    """What the user brought as source comes last and apart, since only that may use a compiler."""
    local = {file_sha256(Path(path)): Path(path).as_uri() for path in recipe.wheel_files}
    lines = {
        pin: (f"{pin.partition('==')[0]} @ {local[sha256]}" if sha256 in local else pin) + f" --hash=sha256:{sha256}"
        for pin, sha256 in lock.pypi.items()
    }
    python, hashed = prefix / "bin" / "python", ["--no-deps", "--require-hashes", "-r", "pins.txt"]
    try:
        for is_built in sorted({pin in lock.built for pin in lines}):
            with scratch() as folder:
                _write_lines(folder / "pins.txt", [lines[pin] for pin in lines if (pin in lock.built) == is_built])
                if lock.python >= OLDEST_FOR_UV:
                    run_uv(python, "install", [*hashed, "--link-mode", "hardlink"], folder, compiler=is_built)
                else:
                    run_pip(python, "install", [*hashed, "--no-compile"], folder)
    except NoSolution as error:
        advice = "Check the index that pip or uv is set to use, and `leakmatrix doctor`."
        raise BuildFailed("the index lacks a file that the lock names", advice, str(error)) from error
    if lock.projects:
        with scratch() as folder:
            projects = _project_lines(lock.projects.values(), folder)
            run_uv(python, "install", ["--no-deps", "--no-editable", *projects], folder, compiler=True)


def _write_lines(path: Path, lines: Sequence[str]) -> None:
    path.write_text("".join(re.sub(r"\s", " ", line) + "\n" for line in lines), encoding="utf-8")
