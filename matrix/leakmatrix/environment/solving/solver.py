"""From a recipe to its lock."""

import fcntl
import sys

from msgspec.structs import replace

from leakmatrix.catalogue.specs import Recipe
from leakmatrix.environment.cache.entries import file_lock
from leakmatrix.environment.interfaces import Progress
from leakmatrix.environment.solving import intel_archive
from leakmatrix.environment.solving.contents import Contents
from leakmatrix.environment.solving.lock import Lock, cached_locks, file_sha256, find_lock, lock_name, write_lock
from leakmatrix.environment.solving.prefix import built_prefix
from leakmatrix.errors import Unavailable


def contents_of(recipe: Recipe, progress: Progress) -> Contents:
    archive_sha256 = _archive_sha256(recipe)
    return Contents(recipe, lock_for(recipe, progress), archive_sha256)


def known_contents(recipe: Recipe) -> Contents | None:
    """Never solves."""
    lock = find_lock(recipe)
    try:
        return Contents(recipe, lock, _archive_sha256(recipe)) if lock else None
    except Unavailable:
        return None


def _archive_sha256(recipe: Recipe) -> str:
    return file_sha256(intel_archive.locate(recipe.archive)) if recipe.archive else ""


def lock_for(recipe: Recipe, progress: Progress) -> Lock:
    """The bundled lock, the cached one, or a new one. A failure leaves nothing behind."""
    if sys.platform != "linux":
        raise Unavailable("environments are built on Linux only", "Run leakmatrix in a Linux machine, or in WSL 2.")
    if lock := find_lock(recipe):
        return lock
    path = cached_locks() / lock_name(recipe)
    with file_lock(path.with_suffix(".solving"), fcntl.LOCK_EX):
        try:
            if not (lock := find_lock(recipe)):
                lock = solve(recipe, progress)
                write_lock(path, lock)
            return lock
        finally:
            path.with_suffix(".solving").unlink()


def solve(recipe: Recipe, progress: Progress) -> Lock:
    from leakmatrix.environment.solving import conda, maven, pypi

    progress(f"solving {recipe.name}")
    solution = conda.solve(recipe.python, recipe.conda)
    lock = replace(solution.lock, maven={jar.coordinates: jar.sha256 for jar in maven.resolve(recipe.maven)})
    if not (recipe.pypi or recipe.base or recipe.wheel_files or recipe.projects):
        return lock
    # Only the installed files tell which distributions a conda package gives: "pytorch" is "torch".
    seen_by_solver = solution.lock if solution.has_distributions else Lock(interpreter=lock.interpreter)
    bare = Recipe(name=f"Python {recipe.python}", python=recipe.python)
    with built_prefix(Contents(bare, seen_by_solver), progress) as prefix:
        if lock.python < pypi.OLDEST_FOR_UV:
            from leakmatrix.environment.solving import old_pypi  # half a second, for its index client

            return replace(lock, pypi=old_pypi.solve(replace(recipe, pypi=recipe.pypi + recipe.base), prefix))
        return replace(lock, **pypi.solve(recipe, prefix)._asdict())
