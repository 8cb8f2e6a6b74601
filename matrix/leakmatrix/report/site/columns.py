"""A package's matrix, newest release first, with neighbouring releases that gave the same answers as one column."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass

from leakmatrix.analysis.overview import PackageResults
from leakmatrix.analysis.rates import PILING_UP, rate_differs
from leakmatrix.analysis.releases import MeasuredRelease, version_key
from leakmatrix.analysis.rows import Row
from leakmatrix.analysis.statements import is_large_plateau
from leakmatrix.report.grid import GridLine, lines_of, marks

MOST_COLUMNS = 500  # browsers cut a span of columns at 1,000


@dataclass(frozen=True)
class Column:
    releases: list[MeasuredRelease]  # newest first; the cells that are drawn are the newest's

    @property
    def pythons(self) -> str:
        found = sorted({python for release in self.releases for python in release.pythons}, key=version_key)
        return f"{found[0]} to {found[-1]}" if len(found) > 2 else ", ".join(found)


@dataclass(frozen=True)
class Matrix:
    columns: list[Column]
    lines: list[GridLine]
    boundaries: dict[str, str]  # "begins" or "fixed", by the page of the cell that is drawn


def matrices_of(package: PackageResults, disputed: Collection[str]) -> Iterator[Matrix]:
    boundaries = _boundaries(package)
    columns = _columns(package.releases[::-1], boundaries, disputed)
    drawn = {
        shown.page: boundaries[oldest.page]
        for column in columns
        for shown, oldest in zip(column.releases[0].rows, column.releases[-1].rows, strict=True)
        if oldest.page in boundaries
    }
    for start in range(0, len(columns), MOST_COLUMNS):
        band = columns[start : start + MOST_COLUMNS]
        yield Matrix(band, lines_of([column.releases[0] for column in band]), drawn)


def _boundaries(package: PackageResults) -> dict[str, str]:
    """The cells at which a leak is first seen after a release without it, and first gone."""
    boundaries = {}
    for span in (span for history in package.histories for span in history.ranges):
        if span.last_clean:
            boundaries[span.first_bad.row.page] = "begins"
        if span.first_fixed:
            boundaries[span.first_fixed.row.page] = "fixed"
    return boundaries


def _columns(releases: list[MeasuredRelease], boundaries: Collection[str], disputed: Collection[str]) -> list[Column]:
    """A boundary is always at the oldest release of its column, and a disputed release stands alone."""
    columns: list[Column] = []
    is_open = False
    for release in releases:
        is_disputed = any(row.page in disputed for row in release.rows)
        if is_open and not is_disputed and _are_alike(columns[-1].releases[0], release):
            columns[-1].releases.append(release)
        else:
            columns.append(Column([release]))
        is_open = not is_disputed and not any(row.page in boundaries for row in release.rows)
    return columns


def _are_alike(one: MeasuredRelease, other: MeasuredRelease) -> bool:
    if marks(one) != marks(other) or len(one.rows) != len(other.rows):
        return False
    if max(len(one.pythons), len(other.pythons)) > 1 and one.pythons != other.pythons:
        return False
    return all(map(_is_same_answer, one.rows, other.rows))


def _is_same_answer(one: Row, other: Row) -> bool:
    if _look(one) != _look(other) or is_large_plateau(one) or is_large_plateau(other):
        return False
    return one.verdict not in PILING_UP or (one.evidence == other.evidence and not rate_differs(one, other))


def _look(row: Row) -> tuple[object, ...]:
    return row.probe, row.device, row.tagged_variant, row.look, row.applies, row.probe_hash
