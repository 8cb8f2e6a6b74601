"""Solves the catalogue's recipes again."""

from collections.abc import Sequence
from pathlib import Path

from leakmatrix.catalogue.specs import Recipe
from leakmatrix.environment.interfaces import Progress
from leakmatrix.environment.solving.lock import SUBDIR, lock_name, write_lock
from leakmatrix.environment.solving.solver import solve
from leakmatrix.errors import BuildFailed, LeakmatrixError, Unavailable


def refresh_locks(recipes: Sequence[Recipe], folder: Path, only_missing: bool, say: Progress) -> None:
    """A recipe that does not solve keeps its old lock, and does not stop the rest."""
    failed = []
    for name, recipe in {lock_name(recipe): recipe for recipe in recipes}.items():
        path = folder / name
        if only_missing and path.exists():
            continue
        try:
            write_lock(path, solve(recipe, say))
        except Unavailable as error:
            say(f"{recipe.name} is unavailable: {error}\n{error.advice}".rstrip())
            failed += [recipe.name] if path.exists() else []
        except BuildFailed as error:
            say(f"{recipe.name}: {error}\n{error.log}".rstrip())
            failed.append(recipe.name)
    if failed:
        raise LeakmatrixError(f"could not solve {', '.join(failed)}")


def remove_other_locks(recipes: Sequence[Recipe], folder: Path, say: Progress) -> None:
    wanted = set(map(lock_name, recipes))
    for path in folder.glob(f"*.{SUBDIR}.json"):
        if path.name not in wanted:
            say(f"removing {path.name}")
            path.unlink()
