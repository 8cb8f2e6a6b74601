"""The results that a command names."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache
from itertools import chain
from pathlib import Path

import click

from leakmatrix.analysis.overview import Overview
from leakmatrix.analysis.published_leaks import FittingLeak, fitting_leaks
from leakmatrix.errors import UsageError
from leakmatrix.locations import DATA
from leakmatrix.results.cell import Cell
from leakmatrix.results.store import read_all
from leakmatrix.text import one_line
from leakmatrix.verdict.judgement import Finding


def cells_in(sources: Sequence[Path]) -> Iterator[Cell]:
    """Fails at once, before anything is written, if there is nothing to read."""
    for source in sources:
        if not source.exists():
            raise UsageError(f"{source}: no such file or folder")
    cells = read_all(sources, lambda message: click.echo(f"leakmatrix: skipped {one_line(message, 1000)}", err=True))
    first = next(cells, None)
    if first is None:
        raise UsageError(
            f"no results in {', '.join(map(str, sources))}",
            "Give a folder that `leakmatrix run --out` wrote, or files from its cells/.",
        )
    return chain([first], cells)


def published_cells() -> Iterable[Cell]:
    """A wheel has them without most of their samples: see hatch_build.py."""
    return cells_in([DATA / "reports/results"])


def published_leaks_for(installed: Mapping[str, str], finding: Finding) -> list[FittingLeak]:
    """`installed` has the version of each distribution in the process that the finding is of."""
    return fitting_leaks(installed, finding, _published_overview())


@cache
def _published_overview() -> Overview:
    return Overview(published_cells())
