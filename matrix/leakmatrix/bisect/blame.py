"""Whether a boundary is the release's doing, or that of a Python or a dependency that changed with it."""

from collections.abc import Callable, Iterable
from typing import Literal

from msgspec import Struct

from leakmatrix.results.cell import Cell

PYTHON = "python"
# Each suspect that is tried alone costs an environment.
MOST_SUSPECTS = 4

# Measures a cell's release again, with this Python and these pins.
Retest = Callable[[Cell, str, tuple[str, ...]], Cell]


class Blame(Struct, frozen=True, kw_only=True):
    cause: Literal["release", "environment", "unknown"]
    differences: dict[str, tuple[str | None, str | None]] = {}  # between the locks, besides the release: older, newer
    held: tuple[str, ...] = ()  # held equal in the retest; for `environment`, the ones that changed the verdict
    retests: tuple[Cell, ...] = ()


def blame(older: Cell, newer: Cell, own_names: Iterable[str], retest: Retest) -> Blame:
    differences = lock_differences(older, newer, set(own_names))
    suspects = tuple(name for name, versions in differences.items() if _can_hold(name, versions))
    if not suspects:
        return Blame(cause="release", differences=differences)
    retests: list[Cell] = []

    def flips(moved: Cell, anchor: Cell, names: tuple[str, ...]) -> bool | None:
        pins = tuple(f"{name}=={anchor.environment.packages[name]}" for name in names if name != PYTHON)
        retests.append(cell := retest(moved, (anchor if PYTHON in names else moved).python, pins))
        return _is_like(cell, anchor, moved) if cell.verdict.is_answer else None

    for names in dict.fromkeys([suspects, *([(PYTHON,)] if PYTHON in suspects else [])]):
        # An older release more often runs with newer dependencies than the other way round.
        for moved, anchor in ((older, newer), (newer, older)):
            flipped = flips(moved, anchor, names)
            if flipped is None:
                continue
            if flipped and 1 < len(names) <= MOST_SUSPECTS:
                names = next(((name,) for name in names if flips(moved, anchor, (name,))), names)
            cause: Literal["environment", "release"] = "environment" if flipped else "release"
            return Blame(cause=cause, differences=differences, held=names, retests=tuple(retests))
    return Blame(cause="unknown", differences=differences, retests=tuple(retests))


def lock_differences(older: Cell, newer: Cell, own_names: set[str]) -> dict[str, tuple[str | None, str | None]]:
    before, after = (cell.environment.packages | {PYTHON: cell.python} for cell in (older, newer))
    return {
        name: (before.get(name), after.get(name))
        for name in sorted(before.keys() | after.keys(), key=lambda name: (name != PYTHON, name))
        if before.get(name) != after.get(name)
        and name not in own_names
        # conda-forge ships a release under several names, such as pytorch and libtorch.
        and not any(
            pins.get(name, "").startswith(f"{cell.version}=") for pins, cell in ((before, older), (after, newer))
        )
    }


def _can_hold(name: str, versions: tuple[str | None, str | None]) -> bool:
    """A requirement can pin a wheel that both sides have, but neither a conda build nor a jar."""
    return ":" not in name and all(version and "=" not in version for version in versions)


def _is_like(cell: Cell, anchor: Cell, moved: Cell) -> bool:
    if all(each.verdict.keeps_growing for each in (cell, anchor, moved)):
        rate = cell.bytes_per_step or 0
        return abs(rate - (anchor.bytes_per_step or 0)) < abs(rate - (moved.bytes_per_step or 0))
    return (cell.verdict.keeps_growing) == (anchor.verdict.keeps_growing) != (moved.verdict.keeps_growing)
