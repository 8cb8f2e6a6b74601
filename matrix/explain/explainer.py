"""Profiles a leaking cell, and keeps the entries that matter."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import Path

import msgspec

from matrix.environment.model import Progress
from matrix.environment.store import scratch
from matrix.errors import LeakmatrixError
from matrix.explain.objects import python_culprits
from matrix.explain.profiling import Profiling, installed_heaptrack
from matrix.explain.recording import changes_between_marks
from matrix.explain.sizing import lengths, visible_rate
from matrix.explain.stacks import native_culprits
from matrix.measure.link import ProbeFailed
from matrix.plan.model import PlannedCell
from matrix.results.model import Cell, Culprit, Explanation
from matrix.results.redaction import redact
from matrix.running.station import LocalStation

MOST_BYTES = 6000
MOST_STACKS, MOST_OTHERS, MOST_FRAMES, MOST_CHARACTERS = 16, 5, 10, 160
SMALLEST_SHARE = 0.01
LOG_LINES = 20


def explain(
    cell: Cell, planned: PlannedCell, station: LocalStation, progress: Progress, say: Callable[[str], None]
) -> Explanation:
    """`cell` is a leak with a `visible_rate`."""
    steps, allocator = lengths(cell), cell.samples.allocator
    with (
        installed_heaptrack(progress) as heaptrack,
        station.environment(planned, progress) as environment,
        scratch() as output,
    ):
        launch = replace(station.launch(planned), output=output)
        profiling = Profiling(environment, launch, planned, steps, cell.samples.budget, progress)
        stacks, libraries = _native(profiling, heaptrack, output, allocator)
        try:
            profiling.python()
            lines, types = python_culprits(output, steps.window, allocator if cell.samples.objects_in_heap else "")
        except ProbeFailed as failed:
            say(f"Python lines and types are left out. {failed.failure.reason}")
            lines, types = [], []

    def largest(culprits: Iterable[Culprit], count: int) -> tuple[Culprit, ...]:
        least = SMALLEST_SHARE * visible_rate(cell)
        kept = sorted(
            (each for each in culprits if each.bytes_per_step >= least), key=lambda each: -each.bytes_per_step
        )
        return tuple(_shareable(each, planned) for each in kept[:count])

    return within_limit(
        Explanation(
            profiler="heaptrack",
            steps=(steps.short, sum(steps)),
            bytes_per_step=round(sum(library.bytes_per_step for library in libraries), 2),
            stacks=largest(stacks, MOST_STACKS),
            libraries=largest(libraries, MOST_OTHERS),
            types=largest(types, MOST_OTHERS),
            lines=largest(lines, MOST_OTHERS),
        )
    )


def _native(profiling: Profiling, heaptrack: Path, output: Path, allocator: str) -> tuple[list[Culprit], list[Culprit]]:
    try:
        profiling.native(heaptrack)
    except ProbeFailed as failed:
        failure = failed.failure
        log = "\n".join([failure.advice, *failure.log.splitlines()[-LOG_LINES:]])
        raise LeakmatrixError(f"could not profile it under heaptrack. {failure.reason}", log) from failed
    profiling.progress("heaptrack, comparing the runs")
    return native_culprits(changes_between_marks(output), profiling.lengths.window, allocator)


def _shareable(culprit: Culprit, planned: PlannedCell) -> Culprit:
    name, *stack = (
        redact(text, planned.probe.path.parent, planned.variables)
        for text in (culprit.name, *culprit.stack[:MOST_FRAMES])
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
