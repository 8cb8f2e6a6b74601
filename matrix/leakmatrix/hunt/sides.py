"""The two sides of a change, for `hunt --base`: each one's folder, lock and environment."""

import os
from collections.abc import Iterator, Sequence
from contextlib import chdir, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from msgspec.structs import replace

from leakmatrix.catalogue.requirements import folders, overridden, packages
from leakmatrix.catalogue.tables import read_text, read_toml
from leakmatrix.environment.cache.entries import scratch
from leakmatrix.errors import UsageError
from leakmatrix.hunt.hunter import STAND_IN
from leakmatrix.hunt.suites import is_path
from leakmatrix.plan.cells import PlannedCell, Request
from leakmatrix.plan.pinned import BaseEnvironment, pinned_cells
from leakmatrix.plan.pins.installable import read_installable
from leakmatrix.plan.pins.pin_file import PinFile
from leakmatrix.plan.projects import folder_and_extras, git, is_project, requires_python
from leakmatrix.plan.request import checked, checked_python, named_probes, places
from leakmatrix.text import listing

LOCKS = ("uv.lock", "poetry.lock", "pylock.toml", "Pipfile.lock", "requirements.txt")


@dataclass(frozen=True)
class Side:
    folder: Path  # where its commands would be typed
    request: Request  # with its lock, its project and its Python
    pins: BaseEnvironment
    planned: PlannedCell

    @property
    def python(self) -> str:
        return self.request.pythons[0]

    @property
    def requirements(self) -> list[str]:
        return sorted({pin.requirement for pin in self.pins.pins_on(self.python, for_tests=True)})


@contextmanager
def both_sides(request: Request, base: str, suites: Sequence[str]) -> Iterator[tuple[Side, Side]]:
    """The base, and the working folder as it is. A git ref is checked out elsewhere, for as long as this lasts."""
    if request.targets or places(request)[1] or len(request.pythons) > 1:
        raise UsageError(
            "--base installs the project's own lock", "Leave out the TARGET, and give at most --python X.Y."
        )
    if missing := [text for text in suites if not is_path(text)]:
        raise UsageError(
            f"--tests {missing[0]}: no such file or folder", "With --base, the tests are the project's own."
        )
    request = replace(request, probes=(STAND_IN,), devices=("cpu",))
    lock = request.pin_file or _find_lock(Path(suites[0].partition("::")[0]))
    head = _side(request, lock, lock.parent)
    if os.path.exists(base) and not os.path.isdir(base):
        yield _side(request, Path(base), lock.parent, like=head), head
        return
    with scratch() as checkout:
        folder = _checked_out(base, checkout.resolve())
        request = replace(request, requirements=_from_a_checkout(request.requirements))
        with chdir(folder):
            place = Path(os.path.relpath(head.folder / lock, head.folder))
            old_lock = place if place.is_file() or request.pin_file else _find_lock(place.parent, f" in {base}")
            old = _side(request, old_lock, old_lock.parent, like=head)
        yield old, head


def _side(request: Request, lock: Path, home: Path, like: Side | None = None) -> Side:
    """The base runs on the change's Python if it can, so that Python is no difference between them."""
    pins = BaseEnvironment(read_installable(lock))
    projects = () if folders(request.requirements) else _projects(pins.file, home)
    request = checked(replace(request, pin_file=lock, requirements=overridden(projects, request.requirements)))
    python = next(iter(request.pythons), "") or _stated_python(home)
    if not python and like and pins.suits(like.python) and not pins.file.python:
        python = like.python
    request = replace(request, pythons=(python or pins.best_python(requires_python(request.requirements)),))
    (planned,) = pinned_cells(request, named_probes(request), request.pythons, pins)
    if like:  # or a change in a file that no hash covers would leave the two with one key
        planned = replace(planned, release=replace(planned.release, package=f"{lock.name} (base)"))
    return Side(Path.cwd(), request, pins, planned)


def _from_a_checkout(requirements: Sequence[str]) -> tuple[str, ...]:
    """However a folder was typed, one of this repository is then the base's own, and any other stays the same."""
    top = Path(git(Path.cwd(), "rev-parse", "--show-toplevel").strip())
    moved = [
        (f"./{os.path.relpath(folder)}" if folder.is_relative_to(top) else str(folder)) + extras
        for folder, extras in map(folder_and_extras, folders(requirements))
    ]
    return *packages(requirements), *moved


def _find_lock(tests: Path, where: str = "") -> Path:
    """The nearest above the tests. A requirements file counts only if the repository has no lock there."""
    above = []
    for folder in (tests.resolve(), *tests.resolve().parents):
        above.append(folder)
        if (folder / ".git").exists():
            break
    for names in (LOCKS[:-1], LOCKS[-1:]):
        for file in (folder / name for folder in above for name in names):
            if file.is_file():
                return Path(os.path.relpath(file))
    raise UsageError(f"found no {listing(LOCKS, len(LOCKS)).replace(' and ', ' or ')}{where}", "Name the pins with -r.")


def _stated_python(home: Path) -> str:
    """As uv and pyenv read it."""
    with suppress(UsageError, IndexError):
        return checked_python(read_text(home / ".python-version").split()[0])
    return ""


def _projects(file: PinFile, home: Path) -> tuple[str, ...]:
    """The folders that the lock's own tool would install, as `--with` takes them."""
    listed = {home / pin.folder for pin in file.pins if pin.folder and not pin.is_optional}
    root = home if is_project(home) else Path()  # a requirements file may have a folder of its own
    paths = {os.path.relpath(each) for each in (*filter(is_project, listed), *[root] * _is_package(root))}
    return tuple(path if path.startswith(".") else f"./{path}" for path in paths)


def _is_package(folder: Path) -> bool:
    """Many applications have a pyproject.toml, and nothing to build."""
    table = read_toml(folder / "pyproject.toml") if (folder / "pyproject.toml").is_file() else {}
    uv, poetry = (table.get("tool", {}).get(name, {}) for name in ("uv", "poetry"))
    if "package" in uv:
        return bool(uv["package"])
    if poetry or table.get("build-system", {}).get("build-backend", "").startswith("poetry"):
        name = str(table.get("project", poetry).get("name", "")).lower().replace("-", "_").replace(".", "_")
        has_code = any((place / each).exists() for place in (folder, folder / "src") for each in (name, f"{name}.py"))
        return poetry.get("package-mode", True) and (has_code or "packages" in poetry)
    return "build-system" in table or (folder / "setup.py").is_file()


def _checked_out(ref: str, target: Path) -> Path:
    """Where this branch left `ref`, in a clone, so that the user's repository is only read. Gives the folder there."""
    here = Path.cwd()
    for name in (ref, f"origin/{ref}"):
        with suppress(UsageError):
            commit = git(here, "rev-parse", "--verify", "--end-of-options", f"{name}^{{commit}}").strip()
            break
    else:
        advice = "In CI, fetch it first, as with `git fetch origin main`."
        raise UsageError(f"--base {ref}: neither a file nor a commit of this repository", advice)
    with suppress(UsageError):  # a shallow clone may not reach back that far
        commit = git(here, "merge-base", commit, "HEAD").strip()
    git(here, "clone", "--shared", "--no-checkout", git(here, "rev-parse", "--show-toplevel").strip(), target)
    git(target, "fetch", "--update-shallow", "origin", commit)  # a shallow one is copied, and only with its branches
    git(target, "-c", f"core.hooksPath={os.devnull}", "checkout", "--detach", commit)
    folder = target / git(here, "rev-parse", "--show-prefix").strip()
    if not folder.is_dir():
        raise UsageError(f"--base {ref} has no folder {folder.relative_to(target)}")
    return folder
