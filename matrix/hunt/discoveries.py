"""Groups leaking cells by what holds or allocates their memory, and says whose memory it is."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path, PurePosixPath

from matrix.analysis.rows import grouped
from matrix.hunt.commands import next_commands
from matrix.hunt.model import Discovery
from matrix.hunt.sites import Site
from matrix.plan.model import PlannedCell
from matrix.results.model import Cell
from matrix.verdict.model import Verdict

_TEST_MODULE = re.compile(r"_?pytest|conftest|tests?|test_\w+|\w+_test")


def newest_leaks(cells: Sequence[Cell]) -> list[int]:
    """For each test that leaks, the place of its cell on the newest release. Cells come oldest first."""
    leaks = ((place, cell) for place, cell in enumerate(cells) if cell.verdict is Verdict.LEAK)
    return list({(cell.package, cell.probe): place for place, cell in leaks}.values())


def discoveries(
    cells: Sequence[Cell], planned: Sequence[PlannedCell], sites: Mapping[int, Site], out: Path | None
) -> list[Discovery]:
    """The library's come first, and of those the fastest."""
    places = sorted(
        newest_leaks(cells), key=lambda at: (is_kept_by_the_test(cells[at]), -(cells[at].bytes_per_step or 0))
    )
    found = []
    for same in grouped(places, lambda at: (cells[at].package, cells[at].holder or sites.get(at) or at)).values():
        cell, probes = cells[same[0]], tuple(cells[at].probe for at in same)
        leaks = (each for each in cells if each.verdict is Verdict.LEAK and each.package == cell.package)
        found.append(
            Discovery(
                kept_by="test" if is_kept_by_the_test(cell) else "library",
                holder=cell.holder,
                site=sites.get(same[0], ()),
                versions=tuple(dict.fromkeys(each.version for each in leaks if each.probe in probes and each.version)),
                probes=probes,
                cell=cell.key,
                commands=next_commands(cell, planned[same[0]], out),
            )
        )
    return found


def is_kept_by_the_test(cell: Cell) -> bool:
    """The holder's path starts in the test's module, a conftest.py, or pytest, which keeps the fixtures."""
    if not cell.holder:
        return False
    *modules, _ = re.split(r"[\[(<]", cell.holder)[0].split(".")
    file = cell.probe.partition("::")[0]
    own = PurePosixPath(file).stem if file.endswith(".py") else file.rpartition(".")[2]
    return any(name == own or _TEST_MODULE.fullmatch(name) for name in modules)
