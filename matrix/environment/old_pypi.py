"""Solving for Pythons that uv does not know, with the pip inside the environment."""

from pathlib import Path

from packaging.utils import canonicalize_name, parse_sdist_filename, parse_wheel_filename
from packaging.version import Version

from matrix.catalogue.model import Recipe
from matrix.environment.installers import run_pip
from matrix.environment.lock import Pins, file_sha256
from matrix.environment.pypi import exactly_pinned, installed_versions
from matrix.environment.sdists import refuse_compiled
from matrix.environment.store import scratch


def solve(recipe: Recipe, prefix: Path) -> Pins:
    left_out = installed_versions(prefix).keys() | map(canonicalize_name, recipe.pypi_without)
    pinned = exactly_pinned(recipe)
    with scratch() as folder:
        options = ["--dest", "files", "--prefer-binary"]
        run_pip(prefix / "bin" / "python", "download", [*options, "--", *recipe.pypi, *recipe.wheel_files], folder)
        files = {_identity(path): path for path in (folder / "files").iterdir()}
        for (name, _), path in files.items():
            if name in pinned and path.suffix != ".whl":
                refuse_compiled(path, recipe.python)
        return {
            f"{name}=={version}": file_sha256(path) for (name, version), path in files.items() if name not in left_out
        }


def _identity(path: Path) -> tuple[str, Version]:
    if path.suffix == ".whl":
        return parse_wheel_filename(path.name)[:2]
    return parse_sdist_filename(path.name.replace(".tar.bz2", ".tar.gz"))
