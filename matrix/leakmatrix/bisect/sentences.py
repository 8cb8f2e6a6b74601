"""A bisection's outcome in words."""

from collections.abc import Iterator, Sequence

from leakmatrix.bisect.blame import PYTHON
from leakmatrix.bisect.outcome import Boundary, Outcome
from leakmatrix.results.model import Cell
from leakmatrix.text import listing, size
from leakmatrix.verdict.model import Verdict

MOST_NAMES = 30
MOST_DIFFERENCES = 8


def describe(outcome: Outcome) -> list[str]:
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
            lines.insert(0, f"{package} {first.first_bad} already leaks; nothing older in the range gave an answer.")
        if last.first_fixed is None:
            lines.append(f"{package} {last.last_bad} still leaks; nothing newer in the range gave an answer.")
    for verdict in (Verdict.UNAVAILABLE, Verdict.ERROR, Verdict.INCONCLUSIVE):
        if versions := [cell.version for cell in outcome.cells if cell.verdict is verdict]:
            lines.append(f"Skipped as {verdict}: {listing(versions, MOST_NAMES)}.")
    if outcome.untested:
        lines.append(f"Never tested: {listing(outcome.untested, MOST_NAMES)}.")
    if outcome.ranges and outcome.recommended:
        lines.append(f"The newest release that was measured and does not leak is {outcome.recommended}.")
    return lines


def _boundary(package: str, boundary: Boundary, cells: dict[str, Cell]) -> Iterator[str]:
    before, after = cells[boundary.before], cells[boundary.after]
    where = f"in {package} {boundary.after}"
    if boundary.hidden:
        where = f"in one of {package} {listing([*boundary.hidden, boundary.after], MOST_NAMES)}"
    yield f"The leak was {boundary.kind} {where}: {_state(before)}, and {_state(after)}."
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
    return listing(["Python" if name == PYTHON else name for name in names], MOST_DIFFERENCES)


def _state(cell: Cell) -> str:
    if not cell.verdict.keeps_growing:
        return f"{cell.version} is {cell.verdict}"
    lost = (
        size(cell.bytes_per_step) + " per step"
        if cell.bytes_per_step
        else listing([each.counter for each in cell.growing])
    )
    return f"{cell.version} loses {lost}"
