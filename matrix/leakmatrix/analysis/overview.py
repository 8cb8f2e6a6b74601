"""Everything that a set of results says, worked out once for all the ways of showing it."""

from collections.abc import Iterable, Sequence
from functools import cached_property

from packaging.version import Version

from leakmatrix.analysis.history import histories_of
from leakmatrix.analysis.nearby_leaks import NearbyLeak, nearby_leaks
from leakmatrix.analysis.rates import tally
from leakmatrix.analysis.release_status import ReleaseStatus, add_histories
from leakmatrix.analysis.releases import MeasuredRelease, releases_of
from leakmatrix.analysis.rows import Row, grouped, newest_rows
from leakmatrix.analysis.statements import (
    Statement,
    disagreement,
    leak_statements,
    other_statements,
    plateau_statements,
    workload_statements,
)
from leakmatrix.results.cell import Cell
from leakmatrix.text import file_name, plural


class PackageResults:
    def __init__(self, releases: list[MeasuredRelease]) -> None:
        self.name = releases[0].package or "This environment"
        self.page = f"packages/{file_name(releases[0].package)}.html"
        self.releases = releases  # oldest first
        self.rows = [row for release in releases for row in release.rows]
        self.answered = [release for release in releases if release.has_answer]
        self.newest_answered = self.answered[-1] if self.answered else None
        self.profiled = {row.probe: row for row in self.rows if row.is_profiled}  # on the newest release that has one
        self.is_watched = all(row.is_watch for row in self.rows)
        self.histories = list(histories_of(releases))
        self._leaking = [history for history in self.histories if history.ranges]
        self.leaks = _oldest_first(each for one in self._leaking for each in leak_statements(one))
        self.workload_growth = _oldest_first(each for one in self.histories for each in workload_statements(one))
        self.false_alarms = _oldest_first(
            each for one in self.histories for each in (*other_statements(one), *plateau_statements(one))
        )

    @cached_property
    def statuses(self) -> list[ReleaseStatus]:
        """One for each of `releases`."""
        operations = len({row.probe for row in self.rows if row.applies})
        statuses = [ReleaseStatus(release, self.leaks_near(release.number), operations) for release in self.releases]
        add_histories(statuses, self.histories)
        return statuses

    @property
    def unfixed(self) -> list[Statement]:
        return [leak for leak in self.leaks if leak.releases[-1] is self.newest_answered]

    @property
    def summary(self) -> str:
        return summary_of([self])

    @property
    def newest_status(self) -> ReleaseStatus:
        return self.statuses[(self.newest_answered or self.releases[-1]).place]

    def leaks_near(self, version: Version | None) -> list[NearbyLeak]:
        """It need not have been measured."""
        newest = self.newest_answered.number if self.newest_answered else None
        return nearby_leaks(Version(version.public), self._leaking, newest) if version else []


class Overview:
    def __init__(self, cells: Iterable[Cell]) -> None:
        self.releases = releases_of(newest_rows(cells))
        self.packages = list(map(PackageResults, grouped(self.releases, lambda release: release.package).values()))
        self.rows = [row for release in self.releases for row in release.rows]
        self.histories = [history for package in self.packages for history in package.histories]
        self.leaks = [each for package in self.packages for each in package.leaks]
        self.workload_growth = [each for package in self.packages for each in package.workload_growth]
        self.false_alarms = [each for package in self.packages for each in package.false_alarms]
        self.disagreements: list[tuple[str, list[Row]]] = [
            (sentence, rows)
            for history in self.histories
            for point in history.points
            if len(point.rows) > 1
            for rows in grouped(point.rows, lambda row: (row.python, row.variant, row.probe_hash)).values()
            if (sentence := disagreement(rows))
        ]

    @property
    def summary(self) -> str:
        return summary_of(self.packages)

    @property
    def sentences(self) -> list[str]:
        statements = (*self.leaks, *self.workload_growth, *self.false_alarms)
        return [each.sentence for each in statements] + [sentence for sentence, _ in self.disagreements]


def summary_of(packages: Sequence[PackageResults]) -> str:
    found = tally(each.row.proved for package in packages for each in package.leaks)
    answered = [package for package in packages if package.answered and not package.is_watched]
    if not any(package.answered for package in packages):
        return "Nothing has an answer."
    where = f" in {plural(sum(len(each.answered) for each in answered), 'release')}" * bool(answered)
    own = sum(len(package.workload_growth) for package in packages)
    return (
        f"{found} found{where}{f' of {len(answered):,} packages' * (len(answered) > 1)}."
        + f" Growth that the workload keeps by itself: {plural(own, 'case')}." * bool(own)
    )


def _oldest_first(statements: Iterable[Statement]) -> list[Statement]:
    return sorted(statements, key=lambda each: each.releases[0].key)
