"""Sentences made from the data. They claim nothing of a release that was not measured."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

from leakmatrix.analysis.history import History, Point
from leakmatrix.analysis.ranges import LeakRange
from leakmatrix.analysis.rates import UNPROVED, figures, losing, loss, outcome, rate_differs, size_span
from leakmatrix.analysis.releases import MeasuredRelease, version_key
from leakmatrix.analysis.rows import Row, grouped
from leakmatrix.plan.cells import FROM_SOURCE
from leakmatrix.text import listing, size
from leakmatrix.verdict.judgement import Verdict

MOST_NAMES = 6
# A plateau of this size is worth a sentence if the next release measured has shed nine tenths of it.
LARGE_PLATEAU, SHED_SHARE = 256 << 20, 0.9


@dataclass(frozen=True, eq=False)
class Statement:
    """Reads as "`subject` `claim`; `ending`. `notes`"."""

    subject: str
    claim: str
    ending: str
    notes: tuple[str, ...]
    row: Row  # the newest cell that shows it
    releases: list[MeasuredRelease]
    span: LeakRange[Point] | None = None
    advice: str = ""
    figure: str = ""
    setting: str = ""  # the end of the claim

    @property
    def sentence(self) -> str:
        return " ".join([f"{self.subject} {self.claim}; {self.ending}.", *self.notes])


def needs_action(row: Row) -> bool:
    """Growth that is no leak, and that the user can do something about."""
    return row.verdict in (Verdict.BACKLOG, Verdict.DEFERRED, Verdict.RETAINED) and not row.predates_loop


def leak_statements(history: History) -> Iterator[Statement]:
    """A range with any proof speaks of the releases that have it, and adds the others in a note."""
    for span in history.ranges:
        named = [point for point in span.bad if point.row.proved] or list(span.bad)
        rows = [row for point in named for row in point.rows if row.look is point.row.look]
        unproved = [point.release.version for point in span.bad if not point.row.proved]
        doubt = f"It grows in {listing(unproved)} too, without proof." if rows[0].proved else UNPROVED
        yield Statement(
            subject=_subject(named),
            claim=losing(rows, len(named) > 1) + setting(*rows),
            ending=_ending(history, span),
            notes=(*[doubt] * bool(unproved), *_notes(history, span, rows)),
            row=named[-1].row,
            releases=[point.release for point in span.bad],
            span=span,
            figure=figures(rows),
            setting=setting(*rows),
        )


def workload_statements(history: History) -> Iterator[Statement]:
    if points := [point for point in history.points if point.is_blameless and not point.row.on_purpose]:
        rows = [point.row for point in points]
        yield Statement(
            subject=f"The workload {rows[-1].probe}",
            claim=f"keeps {loss(rows)} in {rows[-1].holder or 'an object'} of its own, with {_subject(points)}",
            ending="nothing shows that the release matters",
            notes=() if all(row.proved for row in rows) else (UNPROVED,),
            row=rows[-1],
            releases=[point.release for point in points],
            advice=rows[-1].advice,
        )


def other_statements(history: History, wanted: Callable[[Row], bool] = needs_action) -> Iterator[Statement]:
    chosen = (point for point in history.points if point.verdict.is_leak_free and wanted(point.row))
    for verdict, points in grouped(chosen, lambda point: point.verdict).items():
        rows = [point.row for point in points]
        # The budget must do for all of them.
        advising = max(rows, key=lambda row: row.plateau_bytes or 0) if verdict is Verdict.BOUNDED else rows[-1]
        yield Statement(
            subject=_subject(points),
            claim=growth(rows),
            ending=_ENDINGS[verdict],
            notes=tuple(_provenance(points)),
            row=rows[-1],
            releases=[point.release for point in points],
            advice="" if verdict is Verdict.CLEAN else advising.advice,
        )


def plateau_statements(history: History) -> Iterator[Statement]:
    """A cache that a later release does without is a fault that was fixed, though it has an end."""
    answered = [point for point in history.points if point.verdict.is_answer]
    for older, newer in pairwise(answered):
        before, after = older.row.plateau_bytes or 0, newer.row.plateau_bytes or 0
        shed = newer.verdict in (Verdict.BOUNDED, Verdict.CLEAN) and before - after >= SHED_SHARE * before
        is_alike = (older.row.variant, older.row.probe_hash) == (newer.row.variant, newer.row.probe_hash)
        if is_large_plateau(older.row) and shed and is_alike:
            yield Statement(
                subject=_subject([older]),
                claim=f"grows by {size(before)} over repeats of one {older.row.operation}{setting(older.row)}",
                ending=f"it then levels off, and {newer.release.version} does not need that memory",
                notes=tuple(_provenance([older, newer])),
                row=older.row,
                releases=[older.release],
                advice=older.row.advice,
            )


def is_large_plateau(row: Row) -> bool:
    return row.verdict is Verdict.BOUNDED and (row.plateau_bytes or 0) >= LARGE_PLATEAU


def growth(rows: list[Row]) -> str:
    """What these releases do, as a predicate. They share a verdict that is not `leak`."""
    return _claim(rows) + setting(*rows)


def disagreement(rows: Sequence[Row]) -> str:
    """`rows` share an identity and a probe hash. Empty unless their answers differ."""
    answered = [row for row in rows if row.verdict.is_answer]
    if len({row.verdict for row in answered}) < 2:
        return ""
    sides = listing([f"{outcome(row)} on machine {row.machine} ({row.backend})" for row in answered])
    return f"Results disagree on {title(rows[0])}: {sides}."


def setting(row: Row, *others: Row) -> str:
    """The rows are of one history. A tag or a build is named only if they all share it."""
    variant = row.tagged_variant if all(other.source_tag == row.source_tag for other in others) else row.variant
    device = "" if row.device == "cpu" else f" on {row.device}"
    is_shared = all(other.variant == row.variant for other in others)
    return device + (f" ({variant})" if is_shared and variant not in ("", row.package) else "")


def own_builds(rows: Iterable[Row]) -> str:
    """Such as "built from source at tags 1.3.1 and 1.4.1". Empty if the user brought none of these."""
    phrases = []
    for series, same in grouped((row for row in rows if row.own_build), lambda row: row.variant).items():
        tags = list(dict.fromkeys(filter(None, (row.source_tag for row in same))))
        at = f" at tag{'s' * (len(tags) > 1)} {listing(tags, len(tags))}" if tags else ""
        phrases.append(series.replace(FROM_SOURCE, FROM_SOURCE + at, 1))
    return "; ".join(phrases)


def title(row: Row) -> str:
    python = f", Python {row.python}" if row.python and row.is_python else ""
    return f"{row.release_name}{python}, {row.probe}{setting(row)}"


_ENDINGS = {
    Verdict.BACKLOG: "a drain returns it",
    Verdict.DEFERRED: "a collection returns it",
    Verdict.RETAINED: "the allocator holds it",
    Verdict.BOUNDED: "no leak was seen after that",
    Verdict.CLEAN: "no leak was seen",
}


def _claim(rows: list[Row]) -> str:
    operation, s = rows[0].operation, "" if len(rows) > 1 else "s"
    match rows[0].verdict:
        case Verdict.BACKLOG:
            return f"queue{s} up {loss(rows)}"
        case Verdict.DEFERRED:
            return f"pile{s} up {loss(rows)}"
        case Verdict.RETAINED:
            return f"keep{s} freed memory after each {operation}"
        case Verdict.BOUNDED:
            plateaus = [row.plateau_bytes for row in rows if row.plateau_bytes]
            return f"level{s} off{f' at {size_span(plateaus)}' if plateaus else ''} over repeats of one {operation}"
    return f"stay{s} flat over repeats of one {operation}"


def _subject(points: Sequence[Point]) -> str:
    """A plain "to" never spans a release that has another verdict or none."""
    runs = [[points[0].release.version]]
    for older, newer in pairwise(points):
        if newer.release.place > older.release.place + 1:
            runs.append([])
        runs[-1].append(newer.release.version)
    names = [name for run in runs for name in ([f"{run[0]} to {run[-1]}"] if len(run) > 2 else run)]
    package = points[0].release.package
    if len(names) > MOST_NAMES:
        return f"{len(points)} releases of {package} from {runs[0][0]} to {runs[-1][-1]}"
    return f"{package} {listing(names, MOST_NAMES)}".strip() or points[0].release.name


def _ending(history: History, span: LeakRange[Point]) -> str:
    last, fixed = span.last_bad, span.first_fixed
    if fixed is None:
        return "no fix was measured"
    if history.between(last, fixed):
        return f"fixed after {last.release.version}, by {fixed.release.version} at the latest"
    return f"fixed {'in' if fixed.release.may_directly_follow(last.release) else 'by'} {fixed.release.version}"


def _notes(history: History, span: LeakRange[Point], leaks: list[Row]) -> Iterator[str]:
    points = [point for point in (span.last_clean, *span.bad, span.first_fixed) if point]
    if span.last_clean:
        yield f"Not in {span.last_clean.release.version}."
    yield from _partial_fixes(span.bad)
    if (plateau := span.last_bad.row.plateau_bytes) and plateau > 1 << 24:
        yield f"It first grows by {size(plateau)}."
    unknown = [release for older, newer in pairwise(points) for release in history.between(older, newer)]
    if span.first_fixed is None:
        unknown += history.known[span.last_bad.rank + 1 :]
    weak = _without_witness(history, span)
    for problem, same in grouped(weak, lambda point: _weakness(point, span)).items():
        yield f"Not ruled out in {listing([point.release.version for point in same])}: {problem}."
    if unknown := [release for release in unknown if all(release is not point.release for point in weak)]:
        yield f"No answer for {listing([release.version for release in unknown])}."
    leaking = _pythons(leaks)
    if history.spared:
        yield f"Seen on Python {listing(leaking)}, not on {listing(sorted(history.spared, key=version_key))}."
    if before := _other_pythons(span.last_clean, leaking):
        yield f"Python changes where it starts, from {listing(before)} to {span.bad[0].row.python}."
    if after := _other_pythons(span.first_fixed, leaking):
        yield f"Python changes at the fix, from {span.last_bad.row.python} to {listing(after)}."
    if disputed := [point.release.version for point in span.bad if _is_disputed(point)]:
        yield f"Machines or back ends disagree on {listing(disputed)}."
    if len({point.row.probe_hash for point in span.bad}) > 1:
        yield "The probe was edited between these runs."
    yield from _provenance(points)


def _without_witness(history: History, span: LeakRange[Point]) -> list[Point]:
    first = span.last_clean.rank if span.last_clean else -1
    last = span.first_fixed.rank if span.first_fixed else len(history.known)
    return [point for point in history.points if point.is_no_witness and first < point.rank < last]


def _weakness(point: Point, span: LeakRange[Point]) -> str:
    if all(point.row.probe_hash != bad.row.probe_hash for bad in span.bad):
        return "the probe was edited between these runs"
    return "a leak this small would not have shown there"


def _provenance(points: Sequence[Point]) -> Iterator[str]:
    if own := own_builds(point.row for point in points):
        # The sentence before has named a single tag.
        yield "Not its makers' binary" + (f": {own}." if len({point.row.source_tag for point in points}) > 1 else ".")
    elif (builds := _builds(points)) not in ([], ["PyPI"]):
        yield f"Build{'s' * (len(builds) > 1)} measured: {listing(builds)}."
    if yanked := [point.release.version for point in points if point.release.yanked]:
        yield f"Yanked: {listing(yanked)}."
    if community := [point.release.version for point in points if point.release.community and not own]:
        yield f"Community build: {listing(community)}."


def _builds(points: Sequence[Point]) -> list[str]:
    return sorted({row.build for point in points for row in point.rows if row.look is point.row.look} - {""})


def _partial_fixes(bad: Sequence[Point]) -> Iterator[str]:
    """The last drop in the rate that no later release undoes."""
    fastest_since = bad[-1].row
    for older, newer in reversed(list(pairwise(bad))):
        fastest_since = max(fastest_since, newer.row, key=lambda row: row.bytes_per_step or 0)
        before, after = older.row.bytes_per_step or 0, fastest_since.bytes_per_step or 0
        # Another Python or build has objects of other sizes, and another method counts them differently.
        is_alike = len({(row.python, row.variant, row.probe_hash, row.method) for row in (older.row, newer.row)}) == 1
        # A much longer run has less warm-up in its rate, which can explain a small drop.
        is_alike &= before > 2 * after or newer.row.steps <= 2 * older.row.steps
        if 0 < after < before and is_alike and rate_differs(older.row, fastest_since):
            drop = f"from {size(before)} to {size(newer.row.bytes_per_step)}"
            yield f"Partly fixed by {newer.release.version}: {drop}."
            return


def _pythons(rows: Sequence[Row]) -> list[str]:
    return sorted({row.python for row in rows if row.python}, key=version_key)


def _other_pythons(neighbour: Point | None, leaking: list[str]) -> list[str]:
    """Those on which it is free of the leak, if the leak was seen on none of them: the Python may be the cause."""
    free = _pythons([row for row in neighbour.rows if row.verdict.is_leak_free]) if neighbour else []
    return free if leaking and not set(free) & set(leaking) else []


def _is_disputed(point: Point) -> bool:
    leaking = {(row.python, row.probe_hash) for row in point.rows if row.verdict.keeps_growing}
    return any(row.verdict.is_leak_free and (row.python, row.probe_hash) in leaking for row in point.rows)
