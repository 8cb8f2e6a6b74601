"""One probe across the releases of one package."""

from bisect import bisect_right
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

from packaging.version import Version

from leakmatrix.analysis.ranges import LeakRange, leak_ranges
from leakmatrix.analysis.releases import MeasuredRelease
from leakmatrix.analysis.rows import Row, grouped
from leakmatrix.catalogue.specs import BUILD_NAMES, Device
from leakmatrix.verdict.judgement import Verdict
from leakmatrix.verdict.witness import would_have_shown

Setting = tuple[str, Device, str, str]  # package, device, variant, and the time of a watch
GRAVITY = {verdict: rank for rank, verdict in enumerate(Verdict)}


@dataclass(eq=False, slots=True)
class Point:
    """The cells of one release in a series: several where Pythons, builds or machines differ."""

    release: MeasuredRelease
    rank: int  # in `History.known`
    rows: list[Row]
    row: Row  # the gravest
    verdict: Verdict
    is_no_witness: bool = False  # it shows no leak, but cannot rule out the one beside it
    is_blameless: bool = False  # the probe or the workload keeps what grows, whatever the release

    @property
    def leaks(self) -> bool:
        """Proved or not."""
        return self.verdict.keeps_growing and not self.is_blameless

    @property
    def is_free(self) -> bool:
        return self.verdict.is_leak_free and self.row.tries_the_operation


@dataclass(eq=False)
class History:
    setting: Setting
    points: list[Point]
    known: list[MeasuredRelease]  # every release that any probe was tried on, with this device and variant
    spared: set[str]  # Pythons on which a leaking release does not leak
    ranges: list[LeakRange[Point]]

    @cached_property
    def numbered_answers(self) -> tuple[list[Point], list[Version]]:
        """The points that have a leak or rule it out, with the numbers of their releases."""
        numbers = {point: point.release.number for point in self.points if point.leaks or point.is_free}
        known = {point: Version(number.public) for point, number in numbers.items() if number}
        return list(known), list(known.values())

    def last_answer_by(self, release: MeasuredRelease) -> Point:
        """There must be one."""
        end = bisect_right(self.points, release.key, key=lambda point: point.release.key)
        return next(self.points[at] for at in reversed(range(end)) if self.points[at].verdict.is_answer)

    def between(self, older: Point, newer: Point) -> list[MeasuredRelease]:
        return self.known[older.rank + 1 : newer.rank]


def gravest(rows: Iterable[Row]) -> Row:
    """A leak before any other answer, and any answer before none."""
    return min(rows, key=lambda row: GRAVITY[row.look])


def histories_of(releases: Iterable[MeasuredRelease]) -> Iterator[History]:
    """`releases` is oldest first."""
    known: dict[Setting, list[MeasuredRelease]] = {}
    points: dict[tuple[Setting, str], list[Point]] = {}
    for release in releases:
        for setting, rows in grouped(release.rows, _setting).items():
            known.setdefault(setting, []).append(release)
            for probe, same in grouped(rows, lambda row: row.probe).items():
                row = gravest(same)
                point = Point(release, len(known[setting]) - 1, same, row, row.verdict)
                points.setdefault((setting, probe), []).append(point)
    for setting, probe in sorted(points):
        yield _history(setting, points[setting, probe], known[setting])


def _setting(row: Row) -> Setting:
    """PyPI and conda-forge build the same releases. Two watches are not two releases, so each stands alone."""
    is_published_build = row.variant in (BUILD_NAMES["pypi"], BUILD_NAMES["conda"]) and not row.own_build
    return row.package, row.device, "" if is_published_build else row.variant, row.version if row.is_watch else ""


def rules_out(other: Row, leak: Row) -> bool:
    """Only the same probe can, and only if its floor is under the leak's rate."""
    count_rate = max(each or 0 for each in (leak.descriptors_per_step, leak.threads_per_step, leak.children_per_step))
    is_fine = would_have_shown(leak.bytes_per_step, count_rate, other.floor_bytes_per_step, other.steps)
    return is_fine and other.probe_hash == leak.probe_hash


def is_witness(point: Point, leak: Point) -> bool:
    return any(rules_out(row, leak.row) for row in point.rows if row.verdict.is_leak_free)


def _discount_weak_neighbours(points: list[Point], keep: Collection[Point] = ()) -> list[Point]:
    """Going on from each leak, until a point rules it out. Returns those points."""
    leak, witnesses = None, []
    for point in points:
        if point.leaks:
            leak = point
        elif leak and point.verdict.is_leak_free:
            if point in keep or is_witness(point, leak):
                leak = None
                witnesses.append(point)
            else:
                point.verdict, point.is_no_witness = Verdict.INCONCLUSIVE, True
    return witnesses


def _history(setting: Setting, points: list[Point], known: list[MeasuredRelease]) -> History:
    free = [point for point in points if point.verdict.is_leak_free]
    for point in (point for point in points if point.verdict.keeps_growing):
        # With no version, the "release" is the workload itself.
        is_own = point.row.is_kept_by_workload and bool(point.row.version) and not point.row.is_watch
        point.is_blameless = point.row.on_purpose or (is_own and not any(is_witness(each, point) for each in free))
    leaking = (point for point in points if point.verdict.keeps_growing)
    at_leaks = [row for point in leaking for row in point.rows if row.probe_hash == point.row.probe_hash]
    builds = {row.variant for row in at_leaks if row.verdict.keeps_growing}
    spared = {row.python for row in at_leaks if row.verdict.is_leak_free and row.variant in builds}
    spared -= {row.python for row in at_leaks if row.verdict.keeps_growing}
    for point in points:
        # On a Python or in a build that never had the leak, a clean cell says nothing of a fix.
        telling = (row for row in point.rows if row.verdict.is_answer and row.python not in spared)
        if builds and point.verdict.is_leak_free and not any(row.variant in builds for row in telling):
            point.verdict = Verdict.INCONCLUSIVE
    # The fix of a large leak stands, though it may not rule out a later and smaller one.
    _discount_weak_neighbours(points[::-1], keep=_discount_weak_neighbours(points))
    ranges = [
        each if each.last_clean and is_witness(each.last_clean, each.first_bad) else replace(each, last_clean=None)
        for each in leak_ranges((point, point.verdict) for point in points if not point.is_blameless)
    ]
    return History(setting, points, known, spared, ranges)
