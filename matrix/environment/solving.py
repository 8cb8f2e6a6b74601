"""From a recipe to its lock."""

import fcntl
import sys

from msgspec.structs import replace

from matrix.catalogue.model import Recipe
from matrix.environment.lock import Lock, cached_locks, find_lock, lock_name, write_lock
from matrix.environment.model import Progress
from matrix.environment.store import file_lock
from matrix.errors import Unavailable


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
    from matrix.environment import conda, maven, pypi
    from matrix.environment.contents import Contents
    from matrix.environment.prefix import built_prefix

    progress(f"solving {recipe.name}")
    solution = conda.solve(recipe.python, recipe.conda)
    lock = replace(solution.lock, maven={jar.coordinates: jar.sha256 for jar in maven.resolve(recipe.maven)})
    if not (recipe.pypi or recipe.wheel_files):
        return lock
    # Only the installed files tell which distributions a conda package gives: "pytorch" is "torch".
    seen_by_solver = solution.lock if solution.has_distributions else Lock(interpreter=lock.interpreter)
    bare = Recipe(name=f"Python {recipe.python}", python=recipe.python)
    with built_prefix(Contents(bare, seen_by_solver), progress) as prefix:
        if lock.python < pypi.OLDEST_FOR_UV:
            from matrix.environment import old_pypi  # half a second, for its index client

            return replace(lock, pypi=old_pypi.solve(recipe, prefix))
        return replace(lock, pypi=pypi.solve(recipe, prefix, lock.python))
