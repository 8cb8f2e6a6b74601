"""Everything that a set of results says, worked out once for all the ways of showing it."""

from collections.abc import Iterable
from dataclasses import dataclass

from leakmatrix.analysis.findings import Finding, disagreement, leak_findings, other_findings, plateau_findings
from leakmatrix.analysis.history import History, histories_of
from leakmatrix.analysis.release_status import statuses_of
from leakmatrix.analysis.releases import MeasuredRelease, releases_of
from leakmatrix.analysis.rows import Row, grouped, newest_rows
from leakmatrix.results.model import Cell
from leakmatrix.text import file_name


@dataclass(eq=False)
class PackageResults:
    name: str
    releases: list[MeasuredRelease]  # oldest first
    histories: list[History]
    leaks: list[Finding]
    false_alarms: list[Finding]

    @property
    def page(self) -> str:
        return f"packages/{file_name(self.releases[0].package)}.html"

    @property
    def rows(self) -> list[Row]:
        return [row for release in self.releases for row in release.rows]

    @property
    def newest_answered(self) -> MeasuredRelease | None:
        return next((each for each in reversed(self.releases) if each.has_answer), None)

    @property
    def is_watched(self) -> bool:
        return all(row.is_watch for row in self.rows)


class Overview:
    def __init__(self, cells: Iterable[Cell]) -> None:
        self.releases = releases_of(newest_rows(cells))
        self.packages = list(map(_package, grouped(self.releases, lambda release: release.package).values()))
        self.rows = [row for release in self.releases for row in release.rows]
        self.histories = [history for package in self.packages for history in package.histories]
        self.leaks = [finding for package in self.packages for finding in package.leaks]
        self.false_alarms = [finding for package in self.packages for finding in package.false_alarms]
        self.statuses = statuses_of(self.releases, self.histories)
        self.disagreements: list[tuple[str, list[Row]]] = [
            (sentence, rows)
            for history in self.histories
            for point in history.points
            if len(point.rows) > 1
            for rows in grouped(point.rows, lambda row: (row.python, row.probe_hash)).values()
            if (sentence := disagreement(rows))
        ]


def _package(releases: list[MeasuredRelease]) -> PackageResults:
    histories = list(histories_of(releases))
    leaks = [finding for one in histories for finding in leak_findings(one)]
    false_alarms = [finding for one in histories for finding in (*other_findings(one), *plateau_findings(one))]
    for findings in (leaks, false_alarms):
        findings.sort(key=lambda finding: finding.releases[0].key)
    return PackageResults(releases[0].package or "This environment", releases, histories, leaks, false_alarms)
