"""Which back end a run uses."""

import os
from collections.abc import Callable
from contextlib import suppress
from typing import Literal

from leakmatrix.environment.backends.local import LocalBackend
from leakmatrix.environment.cache.budget import budget_bytes
from leakmatrix.environment.interfaces import Backend
from leakmatrix.errors import UsageError
from leakmatrix.locations import cache_dir


def choose_backend(
    name: Literal["auto", "docker", "local"], say: Callable[[str], None], disk_budget: int | None = None
) -> Backend:
    """`disk_budget` is in bytes. Also clears away what killed runs left.

    "auto" needs a base image to choose Docker; "docker" asks for one only when a recipe needs it.
    """
    budget = budget_bytes(disk_budget)
    _require_cache()
    if name == "local":
        return LocalBackend(budget)

    from leakmatrix.environment.backends.docker.backend import DockerBackend
    from leakmatrix.environment.backends.docker.engine import NoEngine

    if name == "docker":
        return DockerBackend(budget, say)
    try:
        backend = DockerBackend(budget, say)
        backend.require_base()
    except NoEngine as error:
        say(f"Using the local back end: {error}.")
        return LocalBackend(budget)
    return backend


def _require_cache() -> None:
    with suppress(OSError):
        cache_dir().mkdir(parents=True, exist_ok=True)
    if not (cache_dir().is_dir() and os.access(cache_dir(), os.W_OK)):
        raise UsageError(f"the cache {cache_dir()} cannot be written", "Name another folder in LEAKMATRIX_CACHE.")
