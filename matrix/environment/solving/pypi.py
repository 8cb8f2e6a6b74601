"""Wheels and source distributions, through uv."""

import re
import tomllib
import zipfile
from collections.abc import Mapping, Sequence
from importlib.metadata import distributions
from pathlib import Path
from typing import Any

from packaging import tags
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name, parse_wheel_filename

from matrix.catalogue.model import Recipe
from matrix.environment.cache.entries import scratch
from matrix.environment.solving.installers import NoSolution, run_pip, run_uv
from matrix.environment.solving.lock import MACHINE, OLDEST_GLIBC, Lock, Pins, file_sha256
from matrix.environment.solving.sdists import download_sdist, needs_compiler, no_wheel
from matrix.errors import BuildFailed, Unavailable

OLDEST_FOR_UV = (3, 6)
NEWEST_GLIBC = 36  # Debian 12's, the default base image
# An old source distribution is built with these, and the versions of its own date do not run on a later Python.
BUILD_TOOLS = ("setuptools", "wheel")
BUILD_TOOLS_DATE = "2024-06-30"


def solve(recipe: Recipe, prefix: Path, python: tuple[int, int]) -> Pins:
    """`prefix` holds the recipe's Python, and whatever distributions conda-forge gives it."""
    try:
        return _solve(recipe, prefix, python, OLDEST_GLIBC, ["--only-binary", ":all:"])
    except Unavailable:
        return _solve(recipe, prefix, python, NEWEST_GLIBC, [])


def _solve(recipe: Recipe, prefix: Path, python: tuple[int, int], glibc: int, options: list[str]) -> Pins:
    given = installed_versions(prefix)
    with scratch() as folder:
        stand_ins = [f"{name} @ {_empty_wheel(name, version, folder).as_uri()}" for name, version in given.items()]
        wheels = [Path(path).as_uri() for path in recipe.wheel_files]
        # Until 3.12 every environment had it, so releases of that time import pkg_resources without asking for it.
        assumed = ["setuptools"] if recipe.as_of and python < (3, 12) else []
        _write_lines(folder / "wanted.txt", [*recipe.pypi, *wheels, *assumed])
        _write_lines(folder / "given.txt", stand_ins)
        _write_lines(folder / "without.txt", recipe.pypi_without)
        files = [
            "wanted.txt",
            "--constraints",
            "given.txt",
            "--excludes",
            "without.txt",
            "-o",
            "pylock.toml",
            "--quiet",
        ]
        target = ["--python-platform", f"{MACHINE}-manylinux_2_{glibc}"]
        run_uv(prefix / "bin" / "python", "compile", [*files, *target, *_dates(recipe), *options], folder)
        packages = tomllib.loads((folder / "pylock.toml").read_text(encoding="utf-8")).get("packages", [])
        return {
            f"{package['name']}=={package['version']}": _best_file(package, recipe, python, folder)
            for package in packages
            if package["name"] not in given
        }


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
    return {
        canonicalize_name(requirement.name)
        for requirement in map(Requirement, recipe.pypi)
        if any(each.operator in ("==", "===") and "*" not in each.version for each in requirement.specifier)
    }


def _best_file(package: Mapping[str, Any], recipe: Recipe, python: tuple[int, int], folder: Path) -> str:
    rank = {tag: place for place, tag in enumerate(_supported_tags(python))}
    fitting = [
        (rank[tag], wheel)
        for wheel in package.get("wheels", [])
        for tag in parse_wheel_filename(_file_name(wheel))[3]
        if tag in rank
    ]
    other = package.get("archive") or package.get("sdist") or {}
    # Of two wheels with the same tags, the later has the higher build number.
    best = min(reversed(fitting), key=lambda pair: pair[0])[1] if fitting else other
    if "sha256" not in best.get("hashes", {}):
        raise BuildFailed(f"the index gives no SHA-256 for {package['name']} {package['version']}")
    is_pinned_source = best == package.get("sdist") and "url" in best and package["name"] in exactly_pinned(recipe)
    if is_pinned_source and needs_compiler(download_sdist(best["url"], folder / _file_name(best))):
        raise no_wheel(package["name"], recipe.python)
    return str(best["hashes"]["sha256"])


def _file_name(file: Mapping[str, Any]) -> str:
    return str(file.get("name") or file.get("url") or file["path"]).rpartition("/")[2]


def _supported_tags(python: tuple[int, int]) -> list[tags.Tag]:
    """Best first. A wheel that needs a newer glibc than the oldest is a last resort."""
    aliases = {17: "manylinux2014", 12: "manylinux2010", 5: "manylinux1"}
    glibcs = [*range(OLDEST_GLIBC, 4, -1), *range(OLDEST_GLIBC + 1, NEWEST_GLIBC + 1)]
    names = [name for minor in glibcs for name in (f"manylinux_2_{minor}", aliases.get(minor)) if name]
    platforms = [f"{name}_{MACHINE}" for name in (*names, "linux")]
    interpreter = f"cp{python[0]}{python[1]}"
    abi = interpreter + ("m" if python < (3, 8) else "")
    return [*tags.cpython_tags(python, [abi], platforms), *tags.compatible_tags(python, interpreter, platforms)]


def installed_versions(prefix: Path) -> dict[str, str]:
    found = distributions(path=[str(path) for path in prefix.glob("lib/python*/site-packages")])
    return {canonicalize_name(each.name): each.version for each in found if each.metadata.get_all("Name")}


def _empty_wheel(name: str, version: str, folder: Path) -> Path:
    """Stands for a conda package: the solver holds others to its version, and fetches neither it nor what it needs."""
    stem = f"{name.replace('-', '_')}-{version.replace('-', '_')}"
    path = folder / f"{stem}-py3-none-any.whl"
    with zipfile.ZipFile(path, "w") as wheel:
        wheel.writestr(f"{stem}.dist-info/METADATA", f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n")
        wheel.writestr(f"{stem}.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
        wheel.writestr(f"{stem}.dist-info/RECORD", "")
    return path


def install(lock: Lock, wheel_files: Sequence[str], prefix: Path) -> None:
    local = {file_sha256(Path(path)): Path(path).as_uri() for path in wheel_files}
    lines = [
        f"{pin.partition('==')[0]} @ {local[sha256]} --hash=sha256:{sha256}"
        if sha256 in local
        else f"{pin} --hash=sha256:{sha256}"
        for pin, sha256 in lock.pypi.items()
    ]
    with scratch() as folder:
        _write_lines(folder / "pins.txt", lines)
        options = ["--no-deps", "--require-hashes", "-r", "pins.txt"]
        try:
            if lock.python >= OLDEST_FOR_UV:
                run_uv(prefix / "bin" / "python", "install", [*options, "--link-mode", "hardlink"], folder)
            else:
                run_pip(prefix / "bin" / "python", "install", [*options, "--no-compile"], folder)
        except NoSolution as error:
            advice = "Check the index that pip or uv is set to use, and `leakmatrix doctor`."
            raise BuildFailed("the index lacks a file that the lock names", advice, str(error)) from error


def _write_lines(path: Path, lines: Sequence[str]) -> None:
    path.write_text("".join(re.sub(r"\s", " ", line) + "\n" for line in lines), encoding="utf-8")
