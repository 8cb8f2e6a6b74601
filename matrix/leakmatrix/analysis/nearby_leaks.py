"""What the releases on either side say of one on which a probe has no answer."""

from bisect import bisect_left
from collections.abc import Iterable
from dataclasses import dataclass

from packaging.version import Version

from leakmatrix.analysis.history import History, Point
from leakmatrix.analysis.rates import losing, magnitude
from leakmatrix.analysis.rows import Row
from leakmatrix.analysis.statements import setting

# Keeps a sparse matrix from costing its probes times its releases.
MOST_NEARBY = 20


@dataclass(frozen=True, eq=False)
class NearbyLeak:
    leaking: list[Point]  # the nearest answers that have it
    fix: Point | None

    @property
    def is_probable(self) -> bool:
        return len(self.leaking) == 2

    @property
    def is_proved(self) -> bool:
        return all(point.row.proved for point in self.leaking)

    @property
    def row(self) -> Row:
        return self.leaking[-1].row

    @property
    def sentence(self) -> str:
        rows, versions = [point.row for point in self.leaking], [point.release.version for point in self.leaking]
        what = losing(rows, self.is_probable) + setting(*rows)
        fix = f"Not in {self.fix.release.version}." if self.fix else "No fix was measured."
        if self.is_probable:
            return f"It lies between {versions[0]} and {versions[1]}, which both {what}. {fix}"
        return f"Not ruled out: {versions[0]} {what}. {fix}"


def nearby_leaks(version: Version, histories: Iterable[History], newest: Version | None) -> list[NearbyLeak]:
    """The probable first. `newest` is the package's last release with an answer."""
    found = []
    for history in histories:
        answers, numbers = history.numbered_answers
        place = bisect_left(numbers, version)
        if numbers[place : place + 1] == [version]:
            continue
        sides = range(max(0, place - 1), min(len(answers), place + 1))
        leaking = [side for side in sides if answers[side].leaks]
        if not leaking:
            continue
        only = numbers[leaking[0]]
        # With an answer on one side alone, only a close or the latest release says anything.
        if len(sides) == 2 or only.release[:2] == version.release[:2] or (only == newest and only < version):
            fixes = (answers[at] for at in range(max(place, leaking[-1]), len(answers)))
            fix = next((point for point in fixes if point.is_free and not point.release.yanked), None)
            found.append(NearbyLeak([answers[side] for side in leaking], fix))
    return sorted(found, key=lambda leak: (not leak.is_probable, -magnitude(leak.row)))[:MOST_NEARBY]
