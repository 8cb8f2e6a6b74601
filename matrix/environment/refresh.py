"""Solves the catalogue's recipes again."""

import difflib
import re
from collections.abc import Sequence
from pathlib import Path

from matrix.catalogue.model import Recipe
from matrix.environment.lock import SUBDIR, lock_name, write_lock
from matrix.environment.model import Progress
from matrix.environment.solving import solve
from matrix.errors import BuildFailed, LeakmatrixError, Unavailable, UsageError


def refresh_locks(
    recipes: Sequence[Recipe], names: Sequence[str], folder: Path, only_missing: bool, say: Progress
) -> None:
    """A recipe that does not solve keeps its old lock, and does not stop the rest."""
    wanted = {lock_name(recipe): recipe for recipe in recipes}
    chosen = {file: recipe for name in names for file, recipe in _named(name, wanted).items()} if names else wanted
    failed = []
    for file, recipe in chosen.items():
        if only_missing and (folder / file).exists():
            continue
        try:
            write_lock(folder / file, solve(recipe, say))
        except (Unavailable, BuildFailed) as error:
            say(f"{recipe.name}: {error}\n{error.advice}\n{getattr(error, 'log', '')}".rstrip())
            failed.append(recipe.name)
    if failed:
        raise LeakmatrixError(f"could not solve {', '.join(failed)}")
    for path in folder.glob(f"*.{SUBDIR}.json"):
        if path.name not in wanted and (not names or any(_starts_with(path.name, name) for name in names)):
            say(f"removing {path.name}")
            path.unlink()


def _named(name: str, recipes: dict[str, Recipe]) -> dict[str, Recipe]:
    if found := {file: recipe for file, recipe in recipes.items() if _starts_with(recipe.name, name)}:
        return found
    packages = sorted({re.split(r"-\d", recipe.name)[0] for recipe in recipes.values()})
    nearest = difflib.get_close_matches(name.lower(), packages) or packages
    raise UsageError(f"the catalogue has no environment named {name!r}", f"Try {', '.join(nearest)}.")


def _starts_with(full: str, start: str) -> bool:
    whole, part = (re.split(r"[-_.=\s]+", text.strip().lower()) for text in (full, start))
    return whole[: len(part)] == part
