"""The user's own project, for `--with .`. It is built from a copy, so its folder is never written to."""

import hashlib
import os
import shutil
import subprocess
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path

from msgspec.structs import replace

from leakmatrix.catalogue.python_names import minor
from leakmatrix.catalogue.requirements import folders
from leakmatrix.catalogue.specs import Recipe
from leakmatrix.catalogue.tables import read_toml
from leakmatrix.errors import UsageError
from leakmatrix.plan.pins.poetry_project import python_specifier
from leakmatrix.text import one_line

MOST_BYTES, MOST_FILES = 1 << 30, 100_000
OLDEST_PYTHON = (3, 8)  # that uv builds with
# Outside git, nothing says which folders are not source.
_NOT_SOURCE = {".git", ".hg", ".nox", ".tox", "__pycache__", "leakmatrix-results", "node_modules"}
_MARKS_OF_OUTPUT = {"pyvenv.cfg", "conda-meta", "CACHEDIR.TAG", "bdist.linux-x86_64", "bdist.linux-aarch64"}


def with_projects(recipe: Recipe, requirements: Iterable[str]) -> Recipe:
    """A project gets today's dependencies and build tools, as it does when its author installs it."""
    if not (texts := folders(requirements)):
        return recipe
    if minor(recipe.python) < OLDEST_PYTHON:
        advice = "Choose a later one with --python, or install it yourself and give that interpreter."
        raise UsageError(f"--with {texts[0]} needs Python 3.8 or later, not {recipe.python}", advice)
    copied = {_copy_of(folder) + extras for folder, extras in map(folder_and_extras, texts)}
    return replace(recipe, projects=tuple(sorted(copied)), as_of="")


def requires_python(requirements: Iterable[str]) -> str:
    """What the projects among them allow."""
    found = []
    for folder, _ in map(folder_and_extras, folders(requirements)):
        file = folder / "pyproject.toml"
        table = read_toml(file) if file.is_file() else {}
        of_poetry = table.get("tool", {}).get("poetry", {}).get("dependencies", {}).get("python", "*")
        found += [table.get("project", {}).get("requires-python"), python_specifier(file, of_poetry)]
    return ",".join(filter(None, found))


def is_project(folder: Path) -> bool:
    return any(os.path.isfile(folder / name) for name in ("pyproject.toml", "setup.py"))


def folder_and_extras(text: str) -> tuple[Path, str]:
    typed, bracket, extras = text.rpartition("[") if text.endswith("]") else (text, "", "")
    folder = Path(os.path.expanduser(typed)).resolve()
    if not is_project(folder):
        advice = "A folder after --with needs a pyproject.toml or a setup.py. Give a wheel as the target."
        raise UsageError(f"--with {one_line(text)}: no Python project is there", advice)
    return folder, bracket + extras


def copies() -> Path:
    """They last as long as this process, and are named by their contents."""
    return Path(_temporary_folder().name)


@cache
def _temporary_folder() -> "tempfile.TemporaryDirectory[str]":
    return tempfile.TemporaryDirectory(prefix="leakmatrix-projects-", ignore_cleanup_errors=True)


@cache
def _copy_of(folder: Path) -> str:
    """Its place in `copies`. It comes with the rest of its repository: a workspace's members, and the version tags."""
    top, files = _files_in_git(folder) or (folder, sorted(_files_under(folder)))
    return str(Path(_copy(top, tuple(files)), folder.relative_to(top)))


@cache
def _copy(top: Path, files: tuple[Path, ...]) -> str:
    if len(files) > MOST_FILES or sum(file.stat().st_size for file in files) > MOST_BYTES:
        problem = f"{top}: over the limit of {MOST_BYTES >> 30} GiB or {MOST_FILES:,} files for a project"
        raise UsageError(problem, "Have git ignore its data.")
    draft, total = Path(tempfile.mkdtemp(dir=copies())), hashlib.sha256()
    with suppress(UsageError):
        if os.path.exists(top / ".git"):
            git(top, "clone", "--shared", "--no-checkout", ".", draft)
            git(draft, "read-tree", "HEAD")
    for name in (file.relative_to(top) for file in files):
        (draft / name).parent.mkdir(parents=True, exist_ok=True)
        try:
            content = Path(shutil.copy(top / name, draft / name)).read_bytes()
        except OSError as error:
            raise UsageError(f"cannot copy {top / name}: {error.strerror}") from error
        total.update(b"%s\0%d\0%s" % (os.fsencode(name), len(content), content))
    if not (place := copies() / total.hexdigest()[:32]).exists():
        draft.rename(place)
    return place.name


def _files_in_git(folder: Path) -> tuple[Path, list[Path]] | None:
    """All that is tracked, with the project's new files. None unless the project itself is tracked."""
    try:
        top = Path(git(folder, "rev-parse", "--show-toplevel").strip())
        tracked = [top / name for name in git(top, "ls-files", "-z", "--recurse-submodules").split("\0")]
        new = git(folder, "ls-files", "-z", "--others", "--exclude-standard").split("\0")
    except UsageError:
        return None
    if not {folder / "pyproject.toml", folder / "setup.py"}.intersection(tracked):
        return None
    wanted = {folder / name for name in new}.intersection(_files_under(folder)) if any(new) else set()
    linked = (file for each in tracked if each.is_symlink() and each.is_dir() for file in _files_under(each))
    return top, sorted({*filter(os.path.isfile, tracked), *linked, *wanted})


def _files_under(folder: Path) -> Iterator[Path]:
    for parent, inside, names in os.walk(folder):
        is_output = Path(parent) != folder and not _MARKS_OF_OUTPUT.isdisjoint([*inside, *names])
        inside[:] = [] if is_output else [name for name in inside if name not in _NOT_SOURCE]
        yield from filter(os.path.isfile, (Path(parent, name) for name in names if not is_output and name != ".git"))


def git(folder: Path, *arguments: str | Path) -> str:
    # A git hook sets these to the user's own repository and index.
    variables = {k: v for k, v in os.environ.items() if k not in ("GIT_DIR", "GIT_INDEX_FILE", "GIT_WORK_TREE")}
    try:
        done = subprocess.run(
            ["git", *arguments], cwd=folder, env=variables, capture_output=True, stdin=subprocess.DEVNULL
        )
    except OSError as error:
        raise UsageError(f"cannot run git: {error.strerror}") from error
    if done.returncode:
        raise UsageError(f"git {arguments[0]} failed: {one_line(os.fsdecode(done.stderr))}")
    return os.fsdecode(done.stdout)
