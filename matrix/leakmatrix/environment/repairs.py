"""Adds a well-known package that a release imports without declaring it."""

import re
from pathlib import Path
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from leakmatrix.catalogue.specs import Recipe
from leakmatrix.environment.solving.lock import SUBDIR, cached_locks, digest, lock_name
from leakmatrix.files import write_atomically

# A module's name need not be its package's, and anyone can register that name, so only these are ever installed.
_SAME_NAME = (
    *("cffi", "click", "decorator", "filelock", "jinja2", "markupsafe", "numpy", "packaging", "pandas", "psutil"),
    *("pyparsing", "pytz", "requests", "scipy", "setuptools", "six", "tqdm", "typing_extensions", "urllib3"),
)
PACKAGES = {module: module.replace("_", "-") for module in _SAME_NAME} | {
    "PIL": "pillow",
    "attr": "attrs",
    "dateutil": "python-dateutil",
    "distutils": "setuptools",
    "importlib_metadata": "importlib-metadata",
    "pkg_resources": "setuptools",
    "yaml": "pyyaml",
}
_NO_MODULE = re.compile(r"^(?:ModuleNotFound|Import)Error: No module named '?(\w+)'?$", re.MULTILINE)
_FRAME = re.compile(r'^ *File "([^"<][^"]*)"', re.MULTILINE)


class MissingImport(NamedTuple):
    module: str
    importer: str  # the installed module that imports it; empty for the probe


def missing_import(traceback: str) -> MissingImport | None:
    found = list(_NO_MODULE.finditer(traceback))
    frames = _FRAME.findall(traceback, 0, found[-1].start()) if found else []
    if not frames:
        return None
    return MissingImport(found[-1][1], frames[-1].partition("/site-packages/")[2].partition("/")[0].removesuffix(".py"))


def repaired(recipe: Recipe, workload_hash: str) -> Recipe:
    """The recipe with what this workload was found to need on it. Another may not reach the same import."""
    for missing in _known(recipe, workload_hash):
        package = PACKAGES[missing.module]
        sentence = f"Added {package}, which {missing.importer or 'the probe'} imports without declaring it."
        recipe = replace(recipe, pypi=(*recipe.pypi, package), adjustments=(*recipe.adjustments, sentence))
    return recipe


def remember(recipe: Recipe, workload_hash: str, missing: MissingImport) -> bool:
    """False if there is no package to add, or adding it did not help."""
    known = _known(recipe, workload_hash)
    package = PACKAGES.get(missing.module)
    if not package or package in recipe.pypi_without or package in (PACKAGES[each.module] for each in known):
        return False
    write_atomically(_path(recipe, workload_hash), msgspec.json.encode([*known, missing]))
    return True


def _known(recipe: Recipe, workload_hash: str) -> list[MissingImport]:
    try:
        found = msgspec.json.decode(_path(recipe, workload_hash).read_bytes(), type=list[MissingImport])
    except (OSError, msgspec.DecodeError):
        return []
    return [each for each in found if each.module in PACKAGES]


def _path(recipe: Recipe, workload_hash: str) -> Path:
    return cached_locks() / f"repairs-{digest(lock_name(recipe))}.{workload_hash[:8]}.{SUBDIR}.json"
