"""Whether one release leaks, and where to move from it. Every page, the search box and `audit` say what this says."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cached_property

from leakmatrix.analysis.history import History, Point, is_witness
from leakmatrix.analysis.nearby_leaks import NearbyLeak
from leakmatrix.analysis.rates import PILING_UP, UNPROVED, losing, loss, magnitude, tally
from leakmatrix.analysis.releases import MeasuredRelease
from leakmatrix.analysis.rows import Row
from leakmatrix.analysis.statements import growth, is_large_plateau, needs_action, own_builds, setting
from leakmatrix.catalogue.frameworks import INTERPRETERS, find_package
from leakmatrix.catalogue.specs import BUILD_NAMES
from leakmatrix.text import listing, plural


class Standing(StrEnum):
    """Gravest first. `audit --json` prints the values."""

    LEAK = "leak"
    GROWING = "growing"
    PROBABLY_LEAKS = "probably_leaks"
    PROBABLY_GROWING = "probably_growing"
    NO_LEAK_SEEN = "no_leak_seen"
    OTHER_BUILD = "other_build"  # no leak was seen, but not in its makers' binary
    NO_ANSWER = "no_answer"


PROBABLY = {Standing.PROBABLY_LEAKS: "probably leaks", Standing.PROBABLY_GROWING: "probably keeps growing"}


def suspected_standing(nearby: Iterable[NearbyLeak]) -> Standing | None:
    """None unless some growth was measured on both sides."""
    proofs = {leak.is_proved for leak in nearby if leak.is_probable}
    return Standing.PROBABLY_LEAKS if True in proofs else Standing.PROBABLY_GROWING if proofs else None


@dataclass(frozen=True, eq=False)
class Leak:
    """One leak of one release, proved or not. A yanked release is never offered as a way out."""

    point: Point
    history: History
    earlier: MeasuredRelease | None  # the nearest that was measured without it
    later: MeasuredRelease | None

    @property
    def row(self) -> Row:
        return self.point.row

    @property
    def what(self) -> str:
        """As a predicate."""
        rows = [row for row in self.point.rows if row.verdict.keeps_growing]
        pythons = f" on Python {listing(sorted({row.python for row in rows}))}" * bool(self.history.spared)
        return losing([self.row]) + setting(self.row, *rows) + pythons

    @property
    def way_out(self) -> str:
        doubt = "" if self.row.proved else f"{UNPROVED} "
        if self.later:
            return f"{doubt}Not in {self.later.version}" + (
                f", nor in {self.earlier.version}." if self.earlier else "."
            )
        if self.earlier:
            return f"{doubt}No fix was measured; not in the earlier {self.earlier.version}."
        return f"{doubt}No measured release is free of it."

    @property
    def last_seen(self) -> MeasuredRelease:
        return self.history.ranges[-1].last_bad.release

    @property
    def is_in_newest_release(self) -> bool:
        """Only the catalogue says which that is."""
        entries, last = find_package(self.row.package).entries, self.last_seen.number
        return bool(entries and last and last >= entries[-1].version)


@dataclass(eq=False)
class ReleaseStatus:
    release: MeasuredRelease
    nearby: list[NearbyLeak]
    package_operations: int
    points: dict[History, Point] = field(default_factory=dict)
    leaks: list[Leak] = field(default_factory=list)  # largest first
    unfixed: frozenset[History] = frozenset()  # seen in this release or an earlier one, and not shown to be gone
    move_to: "ReleaseStatus | None" = None  # the best later release, if it is better
    nearer: "ReleaseStatus | None" = None  # the nearest better one, or with none, the nearest that ends a leak

    @cached_property
    def answers(self) -> list[Row]:
        return [row for row in self.release.rows if row.verdict.is_answer and row.tries_the_operation]

    @cached_property
    def answered(self) -> int:
        return len({row.probe for row in self.answers})

    @cached_property
    def standing(self) -> Standing:
        if self.leaks:
            return Standing.LEAK if any(leak.row.proved for leak in self.leaks) else Standing.GROWING
        if suspected := suspected_standing(self.nearby):
            return suspected
        if not self.answered:
            return Standing.NO_ANSWER
        return Standing.OTHER_BUILD if all(row.own_build for row in self.answers) else Standing.NO_LEAK_SEEN

    @property
    def label(self) -> str:
        """A few words, for a list of releases."""
        words = {
            **PROBABLY,
            Standing.NO_LEAK_SEEN: f"no leak {'of its own' if self.blameless else 'seen'}",
            Standing.OTHER_BUILD: "no leak seen in another build",
            Standing.NO_ANSWER: "no answer",
        }
        if not self.leaks:
            return words[self.standing]
        more = sum(leak.is_probable and leak.is_proved for leak in self.nearby)
        return tally(leak.row.proved for leak in self.leaks) + f", and probably {plural(more, 'other leak')}" * bool(
            more
        )

    @property
    def coverage(self) -> str:
        rows = self.release.rows
        total = self.package_operations - len({row.probe for row in rows} - {row.probe for row in rows if row.applies})
        return f"{self.answered} of " * (self.answered < total) + f"{plural(total, 'operation')} tried"

    @cached_property
    def headline(self) -> str:
        name = self.release.name
        if self.standing is Standing.NO_ANSWER:
            return f"{name} has no answer: {'its probes only fail' if self.refusals else 'nothing could be measured'}."
        if self.answers and all(row.own_build for row in self.answers):
            name += f", {own_builds(self.answers)},"
        claim = f"has {self.label}" if self.leaks else PROBABLY.get(self.standing)
        return f"{name} {claim or 'shows no leak' + ' of its own' * bool(self.blameless)} ({self.coverage})."

    @cached_property
    def advice(self) -> str:
        sentences = []
        if builds := own_builds(self.answers):
            is_only = all(row.own_build for row in self.answers)
            sentences.append(
                "That does not answer for its makers' binary, which was not measured."
                if is_only
                else f"Some answers are for another build: {builds}."
            )
        if pile := self.leading_pile:
            sentences.append(f"Its largest growth is not a leak: it {growth([pile])}. {pile.advice}".rstrip())
        return " ".join([*sentences, *self._where_to_move()])

    @property
    def builds(self) -> list[str]:
        """Without those that a user brought, which the headline and the advice name."""
        return sorted(
            {"a community build" if row.community else row.build for row in self.answers if not row.own_build} - {""}
        )

    @property
    def build(self) -> str:
        builds = self.builds
        sentence = f"Build{'s' * (len(builds) > 1)} measured: {listing(builds)}." if builds else ""
        if builds == [BUILD_NAMES["conda"]] and find_package(self.release.package) not in INTERPRETERS:
            return f"{sentence} pip installs PyPI's wheel, which may differ; `run --source pypi` measures it."
        return sentence

    @cached_property
    def false_alarms(self) -> list[tuple[Row, str]]:
        """Growth that is no leak, which may well be what the reader saw, and that no other release need cure."""
        rows = (point.row for point in self.points.values())
        notable = sorted((row for row in rows if needs_action(row) or is_large_plateau(row)), key=magnitude)
        return [(row, f"Not a leak: it {growth([row])}. {row.advice}".rstrip()) for row in reversed(notable)]

    @property
    def leading_pile(self) -> Row | None:
        """A backlog or garbage that grows faster than any of its leaks."""
        piles = (row for row, _ in self.false_alarms if self.leaks and row.verdict in PILING_UP)
        return next((row for row in piles if magnitude(row) > magnitude(self.leaks[0].row)), None)

    @cached_property
    def blameless(self) -> list[tuple[Row, str]]:
        """Growth that the probe or the workload causes by itself."""
        rows = (point.row for point in self.points.values() if point.verdict.keeps_growing and not point.leaks)
        return [
            (row, f"Not the release's fault: on purpose, a probe keeps {loss([row])}.")
            if row.on_purpose
            else (row, f"Not the release's fault: the workload keeps {loss([row])} in {row.holder or 'an object'}.")
            for row in rows
        ]

    @property
    def obstacles(self) -> list[str]:
        """Why nothing could be measured."""
        rows = () if self.answered else (row for row in self.release.rows if row.applies and not row.verdict.is_answer)
        return list(dict.fromkeys(row.reason_and_advice for row in rows))

    @property
    def refusals(self) -> list[tuple[Row, str]]:
        rows = (point.row for point in self.points.values() if point.row.applies and not point.row.tries_the_operation)
        return [(row, f"No answer for one {row.operation}: that only fails in this release.") for row in rows]

    def ends(self, leak: Leak) -> bool:
        """Whether an older release's leak is shown to be gone by this one."""
        return bool(leak.later and leak.later.place <= self.release.place) and leak.history not in self.unfixed

    def way_out_of(self, leak: Leak) -> MeasuredRelease | None:
        return self.move_to.release if self.move_to and self.move_to.ends(leak) else leak.later

    def burden(self, on: "ReleaseStatus") -> set[History]:
        """Its unfixed leaks, on the devices and builds for which that release was measured."""
        return {history for history in self.unfixed if history.setting in on._settings}

    @cached_property
    def _settings(self) -> set[object]:
        return {history.setting for history, point in self.points.items() if point.row.verdict.is_answer}

    def _where_to_move(self) -> Iterator[str]:
        target, count = self.move_to or self.nearer, len(self.leaks)
        # After a sentence on a backlog, "it" would mean the backlog.
        is_plain = not self.leading_pile
        everything = ("them" if count > 1 else "it") if is_plain else "its other growth"
        if not target:
            if self.leaks:
                yield f"No later release was measured without {everything}."
            return
        ended = [leak for leak in self.leaks if target.ends(leak)]
        which = everything if len(ended) == count else f"{len(ended)} of {'these' if is_plain else 'the other'} {count}"
        if self.move_to:
            yield f"Move to {target.release.version} to be rid of {which}."
        else:
            yield f"No later release is better on the whole, but {target.release.version} is rid of {which}."
        if earlier := sum(leak.history.last_answer_by(target.release).release is not target.release for leak in ended):
            whose = f"For {earlier} of them, the" if len(ended) > 1 else "The"
            yield f"{whose} fix was measured only on an earlier release."
        others = target.burden(self) - {leak.history for leak in self.leaks}
        if brought := [leak.row.proved for leak in target.leaks if leak.history in others]:
            yield f"That release has {tally(brought)} that this one was not seen to have."
        if doubts := len(others) - len(brought):
            yield f"It has no answer for {plural(doubts, 'operation')} that grew in a release before it."
        if self.move_to and self.nearer:
            yield f"The smallest step that helps is to {self.nearer.release.version}."


def add_histories(statuses: Sequence[ReleaseStatus], histories: Iterable[History]) -> None:
    """`statuses` are those of one package, oldest first."""
    for history in histories:
        earlier = _nearest_free(history.points)
        later = reversed(list(_nearest_free(reversed(history.points))))
        for point, before, after in zip(history.points, earlier, later, strict=True):
            status = statuses[point.release.place]
            status.points[history] = point
            if point.leaks:
                status.leaks.append(Leak(point, history, before, after))
    unfixed: frozenset[History] = frozenset()
    for status in statuses:
        status.leaks.sort(key=lambda leak: -magnitude(leak.row))
        fixed = {history for history, point in status.points.items() if point.is_free}
        status.unfixed = unfixed = (unfixed - fixed) | {leak.history for leak in status.leaks}
    for status in statuses:
        if any(leak.later for leak in status.leaks):
            _choose_move(status, statuses[status.release.place + 1 :])


def _choose_move(status: ReleaseStatus, later: Sequence[ReleaseStatus]) -> None:
    """The best has the fewest leaks, then the fewest in doubt, and then is nearest."""
    cures = [each for each in later if each.answered and not each.release.yanked and any(map(each.ends, status.leaks))]
    burdens = {each: len(each.burden(status)) for each in (status, *cures)}
    better = [each for each in cures if burdens[each] < burdens[status]]
    status.move_to = min(better, key=lambda each: (burdens[each], len(each.nearby)), default=None)
    nearest = next(iter(better or cures), None)
    status.nearer = None if nearest is status.move_to else nearest


def _nearest_free(points: Iterable[Point]) -> Iterator[MeasuredRelease | None]:
    nearest: Point | None = None
    for point in points:
        yield nearest.release if nearest and point.leaks and is_witness(nearest, point) else None
        if point.is_free and not point.release.yanked:
            nearest = point
