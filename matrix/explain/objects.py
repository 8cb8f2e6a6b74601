"""The Python lines and types that grew, from what `matrix.agent.objects` wrote."""

from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

import msgspec
from msgspec import Struct

from matrix.explain.blocks import block_bytes
from matrix.results.model import Culprit


class ObjectChange(Struct, frozen=True):
    names: tuple[str, ...]  # a type, or lines with the innermost first
    count: int
    size: int


class ObjectGrowth(Struct, frozen=True):
    lines: list[ObjectChange]
    types: list[ObjectChange]


def python_culprits(folder: Path, steps: int, allocator: str) -> tuple[list[Culprit], list[Culprit]]:
    """By line and by type. `allocator` is the one that Python's objects come from."""
    growth = msgspec.json.decode((folder / "objects.json").read_bytes(), type=ObjectGrowth)
    return _culprits(growth.lines, steps, allocator), _culprits(growth.types, steps, allocator)


def _culprits(changes: Iterable[ObjectChange], steps: int, allocator: str) -> list[Culprit]:
    rates: dict[tuple[str, ...], float] = defaultdict(float)
    for change in changes:
        # Only totals are known here, so each block is taken to be of the mean size.
        mean = round(change.size / change.count) if change.count else 0
        overhead = change.count * (block_bytes(mean, allocator) - mean) if mean > 0 else 0
        rates[change.names] += (change.size + overhead) / steps
    return [
        Culprit(name=names[0], bytes_per_step=rate, stack=names if len(names) > 1 else ())
        for names, rate in rates.items()
    ]
