"""Profiles a leaking cell, and keeps the entries that matter."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace

import msgspec

from matrix.environment.cache.entries import scratch
from matrix.environment.model import Progress
from matrix.errors import LeakmatrixError
from matrix.explain.objects import python_culprits
from matrix.explain.profiling import Profiling
from matrix.explain.recording import heap_changes, mapping_changes
from matrix.explain.sizing import leaks_mappings, lengths, visible_rate
from matrix.explain.stacks import native_culprits
from matrix.measure.link import ProbeFailed
from matrix.plan.model import PlannedCell
from matrix.results.model import Cell, Culprit, Explanation
from matrix.results.redaction import redact
from matrix.running.executor import LocalExecutor
from matrix.text import printable

MOST_BYTES = 6000
MOST_STACKS, MOST_OTHERS, MOST_FRAMES, MOST_CHARACTERS = 16, 5, 10, 160
# Of the rate: for an entry to be listed, and for its callers to be.
SMALLEST_SHARE, SHARE_FOR_CALLERS = 0.01, 0.05
LOG_LINES = 20


def explain(
    cell: Cell, planned: PlannedCell, executor: LocalExecutor, progress: Progress, say: Callable[[str], None]
) -> Explanation:
    """`cell` is a leak with a `visible_rate`."""
    steps, allocator = lengths(cell), cell.samples.allocator
    with executor.environment(planned, progress) as environment, scratch() as output:
        launch = replace(executor.launch(planned), output=output)
        profiling = Profiling(environment, launch, planned, steps, cell.samples.budget, progress)
        with _profiling_under("heaptrack"):
            profiling.heap()
        changes = heap_changes(output, allocator)
        if leaks_mappings(cell):
            with _profiling_under("memray"):
                profiling.mappings(cell.python)
            changes += mapping_changes(output)
        try:
            profiling.objects()
            lines, types = python_culprits(output, steps.window, allocator if cell.samples.objects_in_heap else "")
        except ProbeFailed as failed:
            say(f"Python lines and types are left out. {failed.failure.reason}")
            lines, types = [], []
    stacks, libraries = native_culprits(changes, steps.window)

    def largest(culprits: Iterable[Culprit], count: int) -> tuple[Culprit, ...]:
        ranked = sorted(culprits, key=lambda each: -each.bytes_per_step)[:count]
        shares = [(each, each.bytes_per_step / visible_rate(cell)) for each in ranked]
        return tuple(
            _shareable(each, planned, MOST_FRAMES if share >= SHARE_FOR_CALLERS else 0)
            for each, share in shares
            if share >= SMALLEST_SHARE
        )

    return within_limit(
        Explanation(
            profiler="heaptrack and memray" if leaks_mappings(cell) else "heaptrack",
            steps=(steps.short, sum(steps)),
            bytes_per_step=round(sum(library.bytes_per_step for library in libraries), 2),
            stacks=largest(stacks, MOST_STACKS),
            libraries=largest(libraries, MOST_OTHERS),
            types=largest(types, MOST_OTHERS),
            lines=largest(lines, MOST_OTHERS),
        )
    )


@contextmanager
def _profiling_under(profiler: str) -> Iterator[None]:
    try:
        yield
    except ProbeFailed as failed:
        log = "\n".join(failed.failure.log.splitlines()[-LOG_LINES:])
        raise LeakmatrixError(
            printable(f"could not profile it under {profiler}. {failed.failure.reason}"), printable(log)
        ) from failed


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
