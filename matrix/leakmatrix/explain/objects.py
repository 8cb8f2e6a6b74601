"""The Python lines and types that grew, from what the agent's profilers wrote."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import TypeVar

import msgspec
from msgspec import Struct

from leakmatrix.explain.blocks import block_bytes
from leakmatrix.results.cell import Culprit

T = TypeVar("T")


class ObjectChange(Struct, frozen=True):
    names: tuple[str, ...]  # a type, or lines with the innermost first
    count: int
    size: int
    own_line: str = ""  # the innermost of the user's own
    library: str = ""  # the innermost installed package that this line called

    def gained(self, allocator: str) -> int:
        """Only totals are known here, so each block is taken to be of the mean size."""
        mean = round(self.size / self.count) if self.count else 0
        return self.size + (self.count * (block_bytes(mean, allocator) - mean) if mean > 0 else 0)


class Traced(Struct, frozen=True):
    bundled: list[ObjectChange] = []
    private: list[ObjectChange] = []
    heap: list[ObjectChange] = []
    libraries: list[str] = []  # that the user's own code calls


def read_each(folder: Path, kind: str, shape: type[T]) -> list[T]:
    """One for each process, and for each of its recordings."""
    return [msgspec.json.decode(path.read_bytes(), type=shape) for path in sorted(folder.glob(f"{kind}.*.json"))]


def object_changes(folder: Path, kind: str) -> list[ObjectChange]:
    return [change for each in read_each(folder, kind, list[ObjectChange]) for change in each if change.names]


def python_culprits(changes: Iterable[ObjectChange], steps: int, allocator: str) -> list[Culprit]:
    rates: dict[tuple[str, ...], float] = defaultdict(float)
    for change in changes:
        rates[change.names] += change.gained(allocator) / steps
    return [
        Culprit(name=names[0], bytes_per_step=rate, stack=names if len(names) > 1 else ())
        for names, rate in rates.items()
    ]


def main_line_and_library(changes: Iterable[ObjectChange], least: float) -> tuple[str, str]:
    """Each is empty unless it accounts for so many bytes."""
    lines, libraries = Counter[str](), Counter[str]()
    for change in changes:
        lines[change.own_line] += change.size
        libraries[change.library] += change.size
    line, library = (
        next((name for name, size in each.most_common() if name and size >= least), "") for each in (lines, libraries)
    )
    return line, library
