"""What the releases on either side say of one on which a probe has no answer."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from packaging.version import Version

from leakmatrix.analysis.findings import setting
from leakmatrix.analysis.history import History, Point
from leakmatrix.analysis.rates import loss
from leakmatrix.analysis.release_status import tries_the_operation
from leakmatrix.analysis.releases import MeasuredRelease


@dataclass(frozen=True)
class NearbyLeak:
    is_probable: bool  # it was measured on both sides
    sentence: str


def nearby_leaks(
    version: Version, histories: list[History], numbers: Mapping[MeasuredRelease, Version]
) -> Iterator[NearbyLeak]:
    """`numbers` has the package's releases that have an answer, as a pin would name them."""
    newest = max(numbers.values(), default=None)
    for history in (each for each in histories if each.ranges):
        answers = {
            numbers[point.release]: point
            for point in history.points
            if point.release in numbers and point.verdict.is_answer and tries_the_operation(point.row)
        }
        if version in answers:
            continue
        before = max((each for each in answers if each < version), default=None)
        after = min((each for each in answers if each > version), default=None)
        leaking = [each for each in (before, after) if each and answers[each].verdict.keeps_growing]
        if not leaking:
            continue
        points = [answers[each] for each in leaking]
        what = f"{loss([point.row for point in points])}{setting(*(point.row for point in points))}"
        fix = _fix([answers[each] for each in sorted(answers) if each > max(version, *leaking)])
        if len(leaking) == 2:
            yield NearbyLeak(True, f"It lies between {before} and {after}, which both lose {what}. {fix}")
        elif (before and after) or before == newest or leaking[0].release[:2] == version.release[:2]:
            yield NearbyLeak(False, f"Not ruled out: {leaking[0]} loses {what}. {fix}")


def _fix(later: list[Point]) -> str:
    fixes = (point.release for point in later if point.verdict.is_leak_free and not point.release.yanked)
    return next((f"Not in {release.version}." for release in fixes), "No fix was measured.")
