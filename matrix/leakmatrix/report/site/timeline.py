"""Packages by releases over time: where each release and each leak lies along the axis, in percent."""

import datetime
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate, groupby

from packaging.version import Version

from leakmatrix.analysis.complaints import complaints
from leakmatrix.analysis.overview import PackageResults
from leakmatrix.analysis.release_status import ReleaseStatus
from leakmatrix.analysis.releases import project_of
from leakmatrix.analysis.rows import grouped
from leakmatrix.analysis.statements import Statement
from leakmatrix.catalogue.frameworks import catalogue_packages, find_package

FIRST, LAST = 1.0, 98.5
LEAST_GAP = 0.5
# A year's width grows with this power of its releases, so that old years stay visible and busy ones readable.
YEAR_POWER = 0.45
FRAMEWORKS, MODELS, OTHERS = "ML frameworks", "Models", "Others"


@dataclass(frozen=True)
class Year:
    number: int
    start: float
    width: float

    @property
    def middle(self) -> float:
        return self.start + self.width / 2


@dataclass(frozen=True)
class Bar:
    """From the first release that has a leak to the last, and on to the fix."""

    statement: Statement
    stretches: list[tuple[float, float, bool]]  # start, end, and whether the leak is proved there
    fixed_at: float | None


@dataclass(frozen=True)
class Lane:
    package: PackageResults
    ticks: list[tuple[float, ReleaseStatus]]
    bars: list[Bar]
    is_dated: bool


@dataclass(frozen=True)
class Timeline:
    """A group of packages, on a scale of its own."""

    title: str
    years: list[Year]
    lanes: list[Lane]

    def labelled_years(self, room: float) -> list[Year]:
        """Those that can be named if a name is so wide."""
        chosen: list[Year] = []
        for year in reversed(self.years):
            if not chosen or chosen[-1].middle - year.middle >= room:
                chosen.append(year)
        return chosen


def timelines_of(packages: Sequence[PackageResults]) -> Iterator[Timeline]:
    for title, group in grouped(packages, group_of).items():
        dates = {package: _dates(package) for package in group}
        years = _years(Counter(date.year for each in dates.values() for date in each if date))
        lanes = [_lane(package, _positions(dates[package], years), any(dates[package])) for package in group]
        yield Timeline(title, list(years.values()), lanes)


def in_order(packages: Sequence[PackageResults]) -> list[PackageResults]:
    """First the frameworks that the catalogue's complaints are about."""
    rank = {FRAMEWORKS: 0, MODELS: 1, OTHERS: 3}
    return sorted(packages, key=lambda each: (rank.get(group_of(each), 2), find_package(each.name).framework_name))


def group_of(package: PackageResults) -> str:
    known = find_package(package.name)
    if any(find_package(each.package).framework_name == known.framework_name for each in complaints()):
        return FRAMEWORKS
    return known.framework_name.capitalize() if len(known.framework.packages) > 1 else OTHERS


def _dates(package: PackageResults) -> list[datetime.date | None]:
    """mxnet-scala has none of its own, and was released with mxnet."""
    entries = find_package(package.name).entries
    if entries and not any(entry.row.date for entry in entries):
        family = (each for name, each in catalogue_packages().items() if project_of(name) == project_of(package.name))
        entries = [entry for each in family for entry in each.entries]
    known = {entry.version: entry.row.date for entry in entries if entry.row.date}
    numbers = (release.number for release in package.releases)
    return [(known.get(number) or _end_of_its_year(number)) if number else None for number in numbers]


def _end_of_its_year(version: Version) -> datetime.date | None:
    """For one that is named like 2018.3."""
    return datetime.date(version.major, 12, 31) if 2000 <= version.major < 2100 else None


def _years(counts: Counter[int]) -> dict[int, Year]:
    numbers = range(min(counts), max(counts) + 1) if counts else range(0)
    weights = [1 + counts[number] ** YEAR_POWER for number in numbers]
    widths = [(LAST - FIRST) * weight / sum(weights) for weight in weights]
    starts = accumulate(widths, initial=FIRST)
    return {number: Year(number, start, width) for number, start, width in zip(numbers, starts, widths, strict=False)}


def _positions(dates: Sequence[datetime.date | None], years: dict[int, Year]) -> list[float]:
    """In the order of versions. A late patch of an old series, or a release with no date, stands before the next."""
    if not any(dates):
        return [FIRST + (LAST - FIRST) * (place + 0.5) / len(dates) for place in range(len(dates))]
    exact = [
        date and years[date.year].start + years[date.year].width * date.timetuple().tm_yday / 366 for date in dates
    ]
    last_dated = max(place for place, date in enumerate(dates) if date)
    gap = min(LEAST_GAP, (LAST - FIRST) / len(dates))
    limit = min(LAST, (exact[last_dated] or 0) + gap * (len(dates) - 1 - last_dated)) + gap
    positions = []
    for place in reversed(range(len(dates))):
        limit = max(FIRST + gap * place, min(exact[place] or LAST, limit - gap))
        positions.append(round(limit, 2))
    return positions[::-1]


def _lane(package: PackageResults, positions: list[float], is_dated: bool) -> Lane:
    bars = []
    for statement in package.leaks:
        assert statement.span
        fixed = statement.span.first_fixed
        bars.append(
            Bar(statement, list(_stretches(statement, positions)), positions[fixed.release.place] if fixed else None)
        )
    return Lane(package, list(zip(positions, package.statuses, strict=True)), bars, is_dated)


def _stretches(statement: Statement, positions: list[float]) -> Iterator[tuple[float, float, bool]]:
    assert statement.span
    for is_proved, same in groupby(statement.span.bad, lambda point: point.row.proved):
        places = [point.release.place for point in same]
        yield positions[places[0]], positions[places[-1]], is_proved
