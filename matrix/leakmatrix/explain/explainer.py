"""Profiles a leaking cell, and keeps the entries that matter."""

from collections.abc import Callable, Iterable

import msgspec

from leakmatrix.environment.cache.entries import scratch
from leakmatrix.environment.interfaces import Progress
from leakmatrix.explain.objects import main_line_and_library, python_culprits
from leakmatrix.explain.profiles import Profiles
from leakmatrix.explain.profiling import Profiling
from leakmatrix.explain.sizing import lengths, visible_rate
from leakmatrix.explain.stacks import PYTHON_CODE, native_culprits
from leakmatrix.plan.cells import PlannedCell
from leakmatrix.results.cell import Cell, Culprit, Explanation
from leakmatrix.results.redaction import redact
from leakmatrix.running.executor import LocalExecutor
from leakmatrix.text import listing

MOST_BYTES = 6000
MOST_STACKS, MOST_OTHERS, MOST_FRAMES, MOST_CHARACTERS = 16, 5, 10, 160
# Of the rate: for an entry to be listed, and for its callers to be.
SMALLEST_SHARE, SHARE_FOR_CALLERS = 0.01, 0.05
# And to be named as the answer.
MAIN_SHARE = 0.2


def explain(
    cell: Cell, planned: PlannedCell, executor: LocalExecutor, progress: Progress, say: Callable[[str], None]
) -> Explanation:
    """`cell` is a leak with a `visible_rate`."""
    steps, rate = lengths(cell), visible_rate(cell)
    with executor.session(planned, progress) as session, scratch() as output:
        own_run = cell.samples.own_run
        probe = msgspec.structs.replace(planned.probe, step=own_run.step if own_run else None)
        stepped = msgspec.structs.replace(planned, probe=probe)
        profiles = Profiles(cell, Profiling(session, stepped, output, steps, cell.samples.budget), output, say)
        profiles.take()
    stacks, libraries = native_culprits(profiles.blocks, steps.window)
    allocator = cell.samples.allocator if cell.samples.objects_in_heap else ""
    lines, types = (python_culprits(each, steps.window, allocator) for each in (profiles.lines, profiles.types))
    line, package = main_line_and_library(profiles.lines, MAIN_SHARE * (cell.bytes_per_step or 0) * steps.window)
    native = [
        each for each in libraries if each.name != PYTHON_CODE.library and each.bytes_per_step >= MAIN_SHARE * rate
    ]
    # What holds memory is to blame for it, whichever extension allocated it.
    culprit = max(native, key=lambda each: each.bytes_per_step).name if native and not cell.holder else ""

    def largest(culprits: Iterable[Culprit], count: int) -> tuple[Culprit, ...]:
        ranked = sorted(culprits, key=lambda each: -each.bytes_per_step)[:count]
        shares = [(each, each.bytes_per_step / rate) for each in ranked]
        return tuple(
            _shareable(each, planned, MOST_FRAMES if share >= SHARE_FOR_CALLERS else 0)
            for each, share in shares
            if share >= SMALLEST_SHARE
        )

    return within_limit(
        Explanation(
            profiler=listing(profiles.used) or "tracemalloc",
            line=redact(line, planned.probe.path.parent, planned.variables),
            library=culprit or package,
            called=() if culprit or package else tuple(profiles.called[:MOST_OTHERS]),
            steps=(steps.short, sum(steps)),
            bytes_per_step=round(max(sum(each.bytes_per_step for each in group) for group in (libraries, lines)), 2),
            stacks=largest(stacks, MOST_STACKS),
            libraries=largest(libraries, MOST_OTHERS),
            types=largest(types, MOST_OTHERS),
            lines=largest(lines, MOST_OTHERS),
        )
    )


def _shareable(culprit: Culprit, planned: PlannedCell, frames: int) -> Culprit:
    name, *stack = (
        redact(text, planned.probe.path.parent, planned.variables) for text in (culprit.name, *culprit.stack[:frames])
    )
    return Culprit(
        name=name[-MOST_CHARACTERS:],
        bytes_per_step=round(culprit.bytes_per_step, 2),
        stack=tuple(frame[-MOST_CHARACTERS:] for frame in stack),
    )


def within_limit(explanation: Explanation) -> Explanation:
    """Drops outer frames, first from the entry that has the most of them for its bytes."""
    stacks, lines = list(explanation.stacks), list(explanation.lines)
    while len(msgspec.json.encode(explanation)) > MOST_BYTES:
        deep = [(group, index) for group in (stacks, lines) for index, each in enumerate(group) if each.stack]
        if not deep:
            break
        group, index = max(deep, key=lambda at: len(at[0][at[1]].stack) ** 2 / at[0][at[1]].bytes_per_step)
        shorter = group[index].stack[:-1]
        group[index] = msgspec.structs.replace(group[index], stack=shorter if len(shorter) > 1 else ())
        explanation = msgspec.structs.replace(explanation, stacks=tuple(stacks), lines=tuple(lines))
    return explanation
