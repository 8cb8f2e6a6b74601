"""The outcome of a search between two files, in words."""

from collections.abc import Iterator

from leakmatrix.bisect.blame import PYTHON
from leakmatrix.bisect.upgrade.outcome import CulpritPin, LeakCause, UpgradeOutcome
from leakmatrix.results.model import Cell
from leakmatrix.text import listing, plural, size

MOST_NAMES = 30
_JOINTLY = {
    "alone": "The leak came with {}.",
    "together": "The leak came with {}, which can only change together.",
    "combination": "The leak needs these changes at once: {}.",
    "unseparated": "The leak came with one or more of {}. Environments with only some of them gave no answer.",
}


def describe(outcome: UpgradeOutcome, good: str, bad: str) -> list[str]:
    new, last = outcome.cells[0], outcome.cells[-1]
    if outcome.status == "no answer" and last.verdict.is_answer:
        problem = f"{bad} leaks {_rate(new)}, but a leak that small would not have shown in {good}."
        return [problem, "Run it again with a larger --budget."]
    if outcome.status == "no answer":
        name = bad if last is new else good
        return [f"{name} gave no answer ({last.verdict}), so there is nothing to search.", _reason(last)]
    if outcome.status == "bad does not leak":
        return [f"{bad} does not leak on Python {new.python_version}, so there is nothing to search.", _reason(new)]
    old = outcome.cells[1]
    if outcome.status == "good leaks":
        return [f"{good} leaks too: {_rate(old)}, against {_rate(new)} in {bad}.", "Give an older file with --good."]
    lines = [
        f"{good} is {old.verdict} on Python {old.python_version}.",
        f"{bad} leaks {_rate(new)} on Python {new.python_version}.",
    ]
    if not outcome.causes:
        return [*lines, "Both install the same packages, so the leak does not show on every run."]
    lines.append(f"Searched {plural(len(outcome.changes), 'change')} in {len(outcome.cells)} environments.")
    if len(outcome.causes) > 1:
        lines.append(f"There are {len(outcome.causes)} causes, and each leaks without the others.")
    culprits = {each.package: each for each in outcome.culprits}
    lines += [line for cause in outcome.causes for line in _cause(cause, culprits)]
    if outcome.status == "no fix":
        return [*lines, f"No change to {bad} was measured to end the leak."]
    steps = [_step(name, version) for name, version in outcome.fix.items()]
    return [*lines, f"To end the leak in {bad}, {listing(steps, MOST_NAMES)}. That was measured, and does not leak."]


def _cause(cause: LeakCause, culprits: dict[str, CulpritPin]) -> Iterator[str]:
    members = [culprits[name] for name in cause.packages]
    yield _JOINTLY[cause.kind].format(listing([_change(each) for each in members], MOST_NAMES))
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


def _name(package: str) -> str:
    return "Python" if package == PYTHON else package


def _rate(cell: Cell) -> str:
    if cell.bytes_per_step:
        return f"{size(cell.bytes_per_step)} per step"
    return listing([each.counter for each in cell.growing])


def _reason(cell: Cell) -> str:
    return f"{cell.reason.removesuffix('.')}. {cell.advice}".rstrip()
