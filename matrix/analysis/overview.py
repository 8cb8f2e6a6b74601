"""Everything that a set of results says, worked out once for all the ways of showing it."""

from collections.abc import Iterable
from dataclasses import dataclass

from matrix.analysis.findings import Finding, disagreement, leak_findings, other_findings, plateau_findings
from matrix.analysis.history import History, histories_of
from matrix.analysis.release_status import statuses_of
from matrix.analysis.releases import MeasuredRelease, releases_of
from matrix.analysis.rows import Row, grouped, newest_rows
from matrix.results.model import Cell


@dataclass(eq=False)
class FrameworkResults:
    """One matrix: a framework of the catalogue with its packages, or any other package alone."""

    name: str
    releases: list[MeasuredRelease]
    histories: list[History]
    leaks: list[Finding]
    false_alarms: list[Finding]


class Overview:
    def __init__(self, cells: Iterable[Cell]) -> None:
        self.frameworks = _frameworks(releases_of(newest_rows(cells)))
        self.releases = [release for framework in self.frameworks for release in framework.releases]
        self.rows = [row for release in self.releases for row in release.rows]
        self.histories = [history for framework in self.frameworks for history in framework.histories]
        self.leaks = [finding for framework in self.frameworks for finding in framework.leaks]
        self.false_alarms = [finding for framework in self.frameworks for finding in framework.false_alarms]
        self.statuses = statuses_of(self.releases, self.histories)
        self.disagreements: list[tuple[str, list[Row]]] = [
            (sentence, rows)
            for history in self.histories
            for point in history.points
            if len(point.rows) > 1
            for rows in grouped(point.rows, lambda row: row.python).values()
            if (sentence := disagreement(rows))
        ]


def _frameworks(releases: list[MeasuredRelease]) -> list[FrameworkResults]:
    packages = grouped(releases, lambda release: release.package).values()
    frameworks = []
    for name, members in sorted(grouped(packages, _framework_name).items()):
        # A package that took over from another, as mxnet did from mxnet-mkl, stands to its right.
        ordered = [release for member in sorted(members, key=lambda member: member[0].key) for release in member]
        histories = list(histories_of(ordered))
        leaks = [finding for one in histories for finding in leak_findings(one)]
        false_alarms = [finding for one in histories for finding in (*other_findings(one), *plateau_findings(one))]
        for findings in (leaks, false_alarms):
            findings.sort(key=lambda finding: (finding.row.package, finding.releases[0].key))
        frameworks.append(FrameworkResults(name, ordered, histories, leaks, false_alarms))
    return sorted(frameworks, key=lambda framework: -sum(len(release.rows) for release in framework.releases))


def _framework_name(package: list[MeasuredRelease]) -> str:
    named = max(row.framework for release in package for row in release.rows)
    return named or package[0].package or "This environment"
