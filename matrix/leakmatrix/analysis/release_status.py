"""Whether one release leaks, and where to move from it."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import pairwise, takewhile

from leakmatrix.analysis.findings import NEEDS_ACTION, growth, is_large_plateau, own_builds, setting
from leakmatrix.analysis.history import History, Point, is_witness
from leakmatrix.analysis.rates import PILING_UP, loss, magnitude
from leakmatrix.analysis.releases import MeasuredRelease, version_key
from leakmatrix.analysis.rows import Row
from leakmatrix.catalogue.frameworks import find_package
from leakmatrix.catalogue.rules import specifier
from leakmatrix.text import listing, plural

# Keeps a sparse matrix from costing its probes times its releases.
MOST_SUSPECTS = 20


@dataclass(frozen=True, eq=False)
class Leak:
    """One leak of one release. A yanked release is never offered as a way out."""

    point: Point
    history: History
    earlier: MeasuredRelease | None  # the nearest that was measured without it
    later: MeasuredRelease | None

    @property
    def fix(self) -> Row | None:
        """The cell of `later` that shows it gone."""
        return self.history.last_answer_by(self.later).row if self.later else None

    @property
    def what(self) -> str:
        row = self.point.row
        pythons = sorted({row.python for row in self.point.rows if row.verdict.keeps_growing})
        return f"{loss([row])}{setting(row)}" + (f" on Python {listing(pythons)}" if self.history.spared else "")

    @property
    def way_out(self) -> str:
        if self.later:
            return f"Not in {self.later.version}" + (f", nor in {self.earlier.version}." if self.earlier else ".")
        if self.earlier:
            return f"No fix was measured; not in the earlier {self.earlier.version}."
        return "No measured release is free of it."


@dataclass(eq=False)
class ReleaseStatus:
    release: MeasuredRelease
    points: dict[History, Point] = field(default_factory=dict)
    leaks: list[Leak] = field(default_factory=list)  # largest first
    suspects: list[tuple[Point, Point]] = field(default_factory=list)  # leaks on both sides, and no answer here
    move_to: "ReleaseStatus | None" = None
    nearer: "ReleaseStatus | None" = None  # the nearest with fewer leaks, if that comes before `move_to`

    @property
    def answered(self) -> int:
        return len({row.probe for row in self.release.rows if row.verdict.is_answer and tries_the_operation(row)})

    @property
    def false_alarms(self) -> list[tuple[Row, str]]:
        """Growth that is no leak, which may well be what the reader saw, and that no other release need cure."""
        rows = (point.row for point in self.points.values())
        notable = [row for row in rows if row.verdict in NEEDS_ACTION or is_large_plateau(row)]
        notable.sort(key=magnitude, reverse=True)
        return [(row, f"Not a leak: it {growth([row])}. {row.advice}".rstrip()) for row in notable]

    @property
    def leading_pile(self) -> Row | None:
        """A backlog or garbage that grows faster than any of its leaks."""
        if not self.leaks:
            return None
        piles = (row for row, _ in self.false_alarms if row.verdict in PILING_UP)
        return next((row for row in piles if magnitude(row) > magnitude(self.leaks[0].point.row)), None)

    @property
    def controls(self) -> list[tuple[Row, str]]:
        rows = (point.row for point in self.points.values() if point.row.is_control)
        return [(row, f"Not the release's fault: a probe loses {loss([row])} on purpose.") for row in rows]

    @property
    def obstacles(self) -> list[str]:
        """Why nothing could be measured."""
        rows = () if self.answered else (row for row in self.release.rows if row.applies and not row.verdict.is_answer)
        return list(dict.fromkeys(row.reason_and_advice for row in rows))

    @property
    def refusals(self) -> list[tuple[Row, str]]:
        rows = (point.row for point in self.points.values() if point.row.applies and not tries_the_operation(point.row))
        return [(row, f"No answer for one {row.operation}: that only fails in this release.") for row in rows]

    @property
    def suspicions(self) -> list[tuple[Row, str]]:
        return [
            (
                newer.row,
                f"No answer here, but {older.release.version} and {newer.release.version} both lose "
                f"{loss([older.row, newer.row])}{setting(newer.row, older.row)}.",
            )
            for older, newer in self.suspects
        ]

    @property
    def headline(self) -> str:
        name = self.release.name
        if not self.answered:
            return f"{name} has no answer: {'its probes only fail' if self.refusals else 'nothing could be measured'}."
        answers = [row for row in self.release.rows if row.verdict.is_answer]
        if all(row.own_build for row in answers):
            name += f" ({own_builds(answers)})"
        if self.leaks:
            leaking = len({leak.point.row.probe for leak in self.leaks})
            return f"{name} leaks in {leaking} of {plural(self.answered, 'probe')}."
        return f"{name} shows no leak{' of its own' * bool(self.controls)} in {plural(self.answered, 'probe')}."

    @property
    def advice(self) -> str:
        sentences = []
        answers = [row for row in self.release.rows if row.verdict.is_answer]
        if builds := own_builds(answers):
            is_only = all(row.own_build for row in answers)
            sentences.append(
                "Its makers' binary was not measured." if is_only else f"Some answers are for another build: {builds}."
            )
        if pile := self.leading_pile:
            sentences.append(f"Its largest growth is not a leak: it {growth([pile])}. {pile.advice}".rstrip())
        if target := self.move_to:
            fixes = target.fixes(self.leaks)
            gone = len(fixes)
            which = f"{gone} of these {len(self.leaks)}" if gone < len(self.leaks) else "them" if gone > 1 else "it"
            if pile:
                which = f"{gone} of its {len(self.leaks)} leaks" if len(self.leaks) > 1 else "its leak"
            sentences.append(f"Move to {target.release.version} to be rid of {which}.")
            if earlier := sum(fix.release is not target.release for fix in fixes):
                sentences.append(f"For {earlier} of them, the fix was measured only on an earlier release.")
            own = {leak.history for leak in self.leaks}
            if others := sum(leak.history not in own for leak in target.leaks):
                sentences.append(f"That release has {plural(others, 'other leak')}.")
            if doubts := sum(suspect not in self.suspects for suspect in target.suspects):
                sentences.append(f"It was not measured for {plural(doubts, 'leak')} seen on both sides of it.")
            if nearer := self.nearer:
                left = self.leaks_left_in(nearer)
                sentences.append(f"The nearest release with fewer leaks is {nearer.release.version}, with {left}.")
        elif self.leaks:
            one, many = ("its leak", "its leaks") if pile else ("it", "them")
            sentences.append(f"No later release was measured without {many if len(self.leaks) > 1 else one}.")
        if self.answered and (silent := len({row.probe for row in self.release.rows if row.applies}) - self.answered):
            sentences.append(f"There is no answer for {plural(silent, 'other probe')}.")
        return " ".join(sentences)

    def leaks_left_in(self, later: "ReleaseStatus") -> int:
        """Its own that are not shown to be gone there, and those that came in since."""
        own = {leak.history for leak in self.leaks}
        return len(own) - len(later.fixes(self.leaks)) + sum(leak.history not in own for leak in later.leaks)

    def fixes(self, leaks: Iterable[Leak]) -> list[Point]:
        """For each older release's leak that is gone by this one, the last measurement that shows it."""
        latest = (leak.history.last_answer_by(self.release) for leak in leaks)
        return [point for point in latest if _is_free(point)]


def statuses_of(
    releases: Iterable[MeasuredRelease], histories: Iterable[History]
) -> dict[MeasuredRelease, ReleaseStatus]:
    statuses = {release: ReleaseStatus(release) for release in releases}
    for history in histories:
        earlier = _nearest_free(history.points)
        later = reversed(list(_nearest_free(reversed(history.points))))
        for point, before, after in zip(history.points, earlier, later, strict=True):
            statuses[point.release].points[history] = point
            if point.verdict.keeps_growing and not point.row.on_purpose:
                statuses[point.release].leaks.append(Leak(point, history, before, after))
        for older, newer in (pair for span in history.ranges for pair in pairwise(span.bad)):
            for release in history.between(older, newer):
                if len(statuses[release].suspects) < MOST_SUSPECTS:
                    statuses[release].suspects.append((older, newer))
    for status in statuses.values():
        status.leaks.sort(key=lambda leak: -magnitude(leak.point.row))
        fixes = sorted({leak.later for leak in status.leaks if leak.later}, key=lambda release: release.key)
        _choose_move(status, [statuses[release] for release in fixes])
    return statuses


def _choose_move(status: ReleaseStatus, fixes: list[ReleaseStatus]) -> None:
    """`fixes` is nearest first."""
    status.move_to = max(fixes, key=lambda target: len(target.fixes(status.leaks)), default=None)
    nearer = takewhile(lambda target: target is not status.move_to, fixes)
    status.nearer = next((target for target in nearer if status.leaks_left_in(target) < len(status.leaks)), None)


def tries_the_operation(row: Row) -> bool:
    """False where the release refuses what the probe asks, so that its flat run says nothing of a leak."""
    failing = find_package(row.package).table.fails.get(row.probe)
    unreadable, version, _ = version_key(row.version, row.order)
    return not failing or unreadable or row.verdict.keeps_growing or version not in specifier(failing)


def _is_free(point: Point) -> bool:
    return point.verdict.is_leak_free and tries_the_operation(point.row)


def _nearest_free(points: Iterable[Point]) -> Iterator[MeasuredRelease | None]:
    nearest: Point | None = None
    for point in points:
        yield nearest.release if nearest and point.verdict.keeps_growing and is_witness(nearest, point) else None
        if _is_free(point) and not point.release.yanked:
            nearest = point
