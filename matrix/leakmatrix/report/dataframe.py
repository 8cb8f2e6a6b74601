"""Results as a pandas table."""

import warnings
from collections.abc import Iterable, Sequence
from operator import attrgetter
from os import PathLike
from pathlib import Path

import pandas
from msgspec import structs, to_builtins

from leakmatrix.analysis.releases import releases_of
from leakmatrix.analysis.rows import Record, Row, newest_rows
from leakmatrix.results.store import read_all

_TYPES: dict[object, type] = {float | None: float, int: int, bool: bool}


def frame_of(rows: Iterable[Row]) -> pandas.DataFrame:
    fields = structs.fields(Record)
    names = [field.name for field in fields]
    frame = pandas.DataFrame(map(attrgetter(*names), rows), columns=names)
    frame["verdict"] = frame["verdict"].map(str)
    frame["findings"] = frame["findings"].map(lambda findings: list(to_builtins(findings)))
    return frame.astype({field.name: _TYPES[field.type] for field in fields if field.type in _TYPES})


def load_frame(paths: Sequence[str | PathLike[str]]) -> pandas.DataFrame:
    skipped: list[str] = []
    releases = releases_of(newest_rows(read_all(map(Path, paths), skipped.append)))
    for message in skipped:
        warnings.warn(message, stacklevel=3)
    return frame_of(row for release in releases for row in release.rows)
