"""A search's outcome in words. Growth that nothing proves is never called a leak."""

from collections.abc import Iterable, Iterator, Sequence

from leakmatrix.bisect.blame import PYTHON
from leakmatrix.bisect.outcome import Boundary, CulpritPin, LeakCause, Outcome
from leakmatrix.results.cell import Cell
from leakmatrix.text import listing, plural, size
from leakmatrix.units import MILLISECONDS_PER_HOUR
from leakmatrix.verdict.judgement import Verdict

MOST_NAMES = 30
MOST_DIFFERENCES = 8
_JOINTLY = {
    "alone": "The {} came with {}.",
    "together": "The {} came with {}, which can only change together.",
    "combination": "The {} needs these changes at once: {}.",
    "unseparated": "The {} came with one or more of {}. Environments with only some of them gave no answer.",
}
_GROWTH_WAS = {"introduced": "began", "fixed": "ended", "partly fixed": "slowed"}


def describe_releases(outcome: Outcome) -> list[str]:
    cells = {cell.version: cell for cell in outcome.cells}
    package = outcome.cells[0].package
    answered = [cell.version for cell in outcome.cells if cell.verdict.is_answer]
    lines = [line for boundary in outcome.boundaries for line in _boundary(package, boundary, cells)]
    if not answered:
        lines.append(f"No release of {package} gave an answer. {outcome.cells[-1].reason}")
    elif not outcome.ranges:
        lines.append(f"No leak in the releases of {package} that were tested: {listing(answered, MOST_NAMES)}.")
    else:
        first, last = outcome.ranges[0], outcome.ranges[-1]
        if first.last_clean is None:
            already = f"{first.first_bad} already {_verb(cells[first.first_bad])}"
            lines.insert(0, f"{package} {already}; nothing older in the range gave an answer.")
        if last.first_fixed is None:
            still = f"{last.last_bad} still {_verb(cells[last.last_bad])}"
            lines.append(f"{package} {still}; nothing newer in the range gave an answer.")
        if not outcome.recommended:
            lines.append(f"No release was free of it, so nothing shows that {package} is the cause.")
    for verdict in (Verdict.UNAVAILABLE, Verdict.ERROR, Verdict.INCONCLUSIVE):
        if versions := [cell.version for cell in outcome.cells if cell.verdict is verdict]:
            lines.append(f"Skipped as {verdict}: {listing(versions, MOST_NAMES)}.")
    if outcome.untested:
        lines.append(f"Never tested: {listing(outcome.untested, MOST_NAMES)}.")
    if outcome.ranges and outcome.recommended:
        lines.append(f"The newest release that was measured and does not leak is {outcome.recommended}.")
    return _with_caveats(outcome, lines)


def describe_upgrade(outcome: Outcome, good: str, bad: str) -> list[str]:
    return _with_caveats(outcome, _upgrade(outcome, good, bad))


def _with_caveats(outcome: Outcome, lines: Iterable[str]) -> list[str]:
    before = []
    if outcome.allowed:
        before.append(f"The workload itself keeps growing in {listing(outcome.allowed)}. That blames no release.")
    if _noun(outcome.cells) == "growth":
        before.append("Where it grows, it grew for as long as it was measured. Nothing proves a leak, or a limit.")
    return [*before, *lines]


def _upgrade(outcome: Outcome, good: str, bad: str) -> Iterator[str]:
    new, last = outcome.cells[0], outcome.cells[-1]
    if outcome.status == "no answer":
        yield f"{bad if last is new else good} gave no answer ({last.verdict}), so there is nothing to search."
        yield _reason(last)
    elif outcome.status == "bad does not leak":
        yield f"{bad} does not leak on Python {new.python_version}, so there is nothing to search."
        yield _reason(new)
    elif outcome.status == "good leaks":
        yield f"{good} {_verb(last)} too: {_rate(last)}, against {_rate(new)} in {bad}."
        yield "Give an older file with --good."
    else:
        yield from (
            f"{name} {_state(cell)} on Python {cell.python_version}."
            for name, cell in ((good, outcome.cells[1]), (bad, new))
        )
        yield from _causes(outcome, bad, _noun([new]))


def _causes(outcome: Outcome, bad: str, noun: str) -> Iterator[str]:
    if not outcome.causes:
        yield f"Both install the same packages, so the {noun} does not show on every run."
        return
    yield f"Searched {plural(len(outcome.changes), 'change')} in {len(outcome.cells)} environments."
    if len(outcome.causes) > 1:
        yield f"There are {len(outcome.causes)} causes, and each is enough without the others."
    culprits = {each.package: each for each in outcome.culprits}
    for cause in outcome.causes:
        yield from _cause(cause, culprits, noun)
    if outcome.status == "no fix":
        yield f"No change to {bad} was measured to end the {noun}."
    else:
        steps = listing([_step(name, version) for name, version in outcome.fix.items()], MOST_NAMES)
        yield f"To end the {noun} in {bad}, {steps}. That was measured, and does not leak."


def _cause(cause: LeakCause, culprits: dict[str, CulpritPin], noun: str) -> Iterator[str]:
    members = [culprits[name] for name in cause.packages]
    yield _JOINTLY[cause.kind].format(noun, listing([_change(each) for each in members], MOST_NAMES))
    for each in members:
        if each.good and each.first_bad:
            if hidden := cause.hidden.get(each.package):
                releases = listing([*hidden, each.first_bad], MOST_NAMES)
                yield f"The first bad release of {_name(each.package)} is one of {releases}; not all gave an answer."
            else:
                yield f"The first bad release of {_name(each.package)} is {each.first_bad}."


def _change(culprit: CulpritPin) -> str:
    if not culprit.good:
        return f"adding {culprit.package} {culprit.bad}"
    if not culprit.bad:
        return f"removing {culprit.package} {culprit.good}"
    return f"{_name(culprit.package)} {culprit.good} -> {culprit.bad}"


def _step(name: str, version: str | None) -> str:
    return f"use Python {version}" if name == PYTHON else f"pin {name}=={version}" if version else f"remove {name}"


def _boundary(package: str, boundary: Boundary, cells: dict[str, Cell]) -> Iterator[str]:
    before, after = cells[boundary.before], cells[boundary.after]
    where = f"in {package} {boundary.after}"
    if boundary.hidden:
        where = f"in one of {package} {listing([*boundary.hidden, boundary.after], MOST_NAMES)}"
    is_proved = _noun([before, after]) == "leak"
    event = f"leak was {boundary.kind}" if is_proved else f"growth {_GROWTH_WAS[boundary.kind]}"
    yield f"The {event} {where}: {before.version} {_state(before)}, and {after.version} {_state(after)}."
    if boundary.differences:
        changes = [
            f"{name} {old or 'absent'} -> {new or 'absent'}" for name, (old, new) in boundary.differences.items()
        ]
        yield f"Also changed there: {listing(changes, MOST_DIFFERENCES)}. {_blame(package, boundary)}"


def _blame(package: str, boundary: Boundary) -> str:
    held = _names(boundary.held)
    if boundary.cause == "environment":
        return f"With the same {held}, the two releases behave alike, so the cause is {held}, not {package}."
    if boundary.cause == "unknown":
        return "They could not be made the same on both sides, so any of them may be the cause."
    if not boundary.held:
        return "These cannot be pinned with a requirement, so they were not ruled out."
    rest = " The others were not ruled out." * (len(boundary.held) < len(boundary.differences))
    return f"With the same {held}, the difference remains, which points to {package}.{rest}"


def _names(names: Sequence[str]) -> str:
    return listing([*map(_name, names)], MOST_DIFFERENCES)


def _name(package: str) -> str:
    return "Python" if package == PYTHON else package


def _noun(cells: Iterable[Cell]) -> str:
    return "growth" if any(cell.verdict is Verdict.GROWING for cell in cells) else "leak"


def _verb(cell: Cell) -> str:
    return "leaks" if cell.verdict is Verdict.LEAK else "grows"


def _state(cell: Cell) -> str:
    if not cell.verdict.keeps_growing:
        return f"is {cell.verdict}"
    return f"{'leaks' if cell.verdict is Verdict.LEAK else 'grows by'} {_rate(cell)}"


def _rate(cell: Cell) -> str:
    if cell.bytes_per_step and cell.samples.is_by_time:
        return f"{size(cell.bytes_per_step * MILLISECONDS_PER_HOUR)} per hour"
    if cell.bytes_per_step:
        return f"{size(cell.bytes_per_step)} per step"
    return listing([each.counter for each in cell.growing])


def _reason(cell: Cell) -> str:
    return f"{cell.reason.removesuffix('.')}. {cell.advice}".rstrip()
