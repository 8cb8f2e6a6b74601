"""Groups leaking cells by what holds or allocates their memory, and says whose memory it is."""

import re
from collections.abc import Hashable, Mapping, Sequence
from pathlib import PurePosixPath
from typing import Literal

from msgspec import Struct

from leakmatrix.analysis.rows import grouped
from leakmatrix.hunt.commands import NextCommands
from leakmatrix.hunt.sites import Site
from leakmatrix.plan.cells import PlannedCell
from leakmatrix.results.cell import Cell

_TEST_MODULE = re.compile(r"_?pytest|conftest|tests?|test_\w+|\w+_test")


class Discovery(Struct, frozen=True, kw_only=True):
    """Leaking tests with the same holder or allocation site."""

    kept_by: Literal["library", "test"]
    holder: str | None
    site: tuple[str, ...]  # innermost first
    versions: tuple[str, ...]  # the releases that leak
    probes: tuple[str, ...]  # the first is the one that the commands name
    cell: str  # the key of its cell, on the newest release that leaks
    commands: tuple[str, ...]


def newest_leaks(cells: Sequence[Cell]) -> list[int]:
    """For each test that leaks, the place of its cell on the newest release. Cells come oldest first."""
    leaks = ((place, cell) for place, cell in enumerate(cells) if cell.verdict.keeps_growing)
    return list({(cell.package, cell.probe): place for place, cell in leaks}.values())


def discoveries(
    cells: Sequence[Cell], planned: Sequence[PlannedCell], sites: Mapping[int, Site], commands: NextCommands
) -> list[Discovery]:
    """The library's come first, and of those the fastest."""

    def rank(place: int) -> tuple[bool, float]:
        return is_kept_by_the_test(cells[place]), -(cells[place].bytes_per_step or 0)

    def cause(place: int) -> Hashable:
        return planned[place].release.package, cells[place].holder or sites.get(place) or place

    def discovery(places: list[int]) -> Discovery:
        first, tests = places[0], {(cells[place].package, cells[place].probe): None for place in places}
        leaks = (each for each in cells if each.verdict.keeps_growing and (each.package, each.probe) in tests)
        return Discovery(
            kept_by="test" if is_kept_by_the_test(cells[first]) else "library",
            holder=cells[first].holder,
            site=sites.get(first, ()),
            versions=tuple(dict.fromkeys(each.version for each in leaks if each.version)),
            probes=tuple(probe for _, probe in tests),
            cell=cells[first].key,
            commands=commands.after(cells[first], planned[first]),
        )

    return list(map(discovery, grouped(sorted(newest_leaks(cells), key=rank), cause).values()))


def is_kept_by_the_test(cell: Cell) -> bool:
    """The holder's path starts in the test's module, a conftest.py, or pytest, which keeps the fixtures."""
    if not cell.holder:
        return False
    *modules, _ = re.split(r"[\[(<]", cell.holder)[0].split(".")
    file = cell.probe.partition("::")[0]
    own = PurePosixPath(file).stem if file.endswith(".py") else file.rpartition(".")[2]
    return any(name == own or _TEST_MODULE.fullmatch(name) for name in modules)
