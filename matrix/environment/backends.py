"""Which back end a run uses."""

from collections.abc import Callable
from typing import Literal

from matrix.environment.budget import budget_bytes
from matrix.environment.local import LocalBackend
from matrix.environment.model import Backend


def choose_backend(
    name: Literal["auto", "docker", "local"], say: Callable[[str], None], disk_budget: int | None = None
) -> Backend:
    """`disk_budget` is in bytes. Also clears away what killed runs left."""
    return LocalBackend(budget_bytes(disk_budget))
