"""An explanation as text for a terminal."""

from collections.abc import Iterator

from leakmatrix import units
from leakmatrix.explain.sizing import out_of_sight, visible_rate
from leakmatrix.results.cell import Cell, Explanation
from leakmatrix.text import listing
from leakmatrix.verdict.curves import Curves
from leakmatrix.verdict.lost import proven_loss

# Outside these shares of the measured growth, the profile and the measurement did not see the same thing.
AGREEMENT = (0.8, 1.25)


def answer(cell: Cell, explanation: Explanation) -> Iterator[str]:
    """What to look at first: the holder or the user's own line, and then the library."""
    loss = proven_loss(Curves(cell.samples, cell.samples.traces[0]))
    unreleased = loss and loss.types
    if cell.holder:
        yield f"Held by: {cell.holder}"
    if explanation.line:
        yield f"Your line: {explanation.line}"
    if explanation.library:
        yield f"Library: {explanation.library}"
    elif explanation.called and unreleased:
        yield f"Library: {listing(explanation.called)}"
        yield "Your line only makes the objects. C code that they are passed to takes a reference, and keeps it."
    elif explanation.called:
        yield f"Library: the step calls {listing(explanation.called)}"


def describe(cell: Cell, explanation: Explanation) -> Iterator[str]:
    rate, (short, long) = visible_rate(cell), explanation.steps
    share = explanation.bytes_per_step / rate
    whole = "the growth that it can see" if out_of_sight(cell) else "the measured growth"
    seen = (
        f"\nBetween {short:,} and {long:,} steps, {explanation.profiler} saw {units.size(explanation.bytes_per_step)}"
    )
    if share > AGREEMENT[1]:
        yield f"{seen} per step stay allocated. That is more than {whole}, so some of it is freed later or elsewhere."
    else:
        yield f"{seen} per step stay allocated: {share:.0%} of {whole}."
    if share < AGREEMENT[0] and not cell.samples.objects_in_heap:
        yield "This Python keeps small objects outside malloc, so they show only under the types."
    elif share < AGREEMENT[0]:
        yield "The growth may come in rare jumps, or bypass the functions that it follows, so the list may mislead."
    for heading, culprits in (
        ("Python lines, innermost first", explanation.lines),
        ("Python types", explanation.types),
        ("Libraries", explanation.libraries),
        ("Stacks, innermost first", explanation.stacks),
    ):
        yield from [f"\n{heading}"] if culprits else []
        # One entry can gain what another frees, so the entries may add up to more than the rate.
        total = max(rate, sum(culprit.bytes_per_step for culprit in culprits))
        for culprit in culprits:
            yield f"{units.size(culprit.bytes_per_step):>10} {culprit.bytes_per_step / total:>4.0%}  {culprit.name}"
            yield from (f"{'':19}{frame}" for frame in culprit.stack[1:])
