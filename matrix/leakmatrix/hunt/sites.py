"""Where a leak is allocated. A short profile is enough to group by; `explain` takes the full one."""

import re
from itertools import takewhile

from leakmatrix.environment.cache.entries import scratch
from leakmatrix.environment.interfaces import Progress
from leakmatrix.explain.objects import object_changes, python_culprits
from leakmatrix.explain.profiling import Profiling
from leakmatrix.explain.recording import heap_changes
from leakmatrix.explain.sizing import Lengths, has_memray, lengths, visible_rate
from leakmatrix.explain.stacks import PYTHON_CODE, native_culprits
from leakmatrix.plan.cells import PlannedCell
from leakmatrix.results.cell import Cell, Culprit
from leakmatrix.results.redaction import redact
from leakmatrix.running.executor import LocalExecutor

MOST_STEPS = Lengths(short=32, window=128)
MAIN_SHARE = 0.2  # of the rate, for a site to stand for the leak
# These allocate on behalf of whichever Python code calls them.
_FOREIGN_CALL = re.compile(r" in (libffi|_ctypes|_cffi)")

Site = tuple[str, ...]  # a native stack with the innermost frame first, or one Python line


def find_site(cell: Cell, planned: PlannedCell, executor: LocalExecutor, progress: Progress) -> Site:
    """Empty if no place accounts for enough of it. Raises `ProbeFailed` if the test fails under a profiler."""
    if not visible_rate(cell):
        return ()
    steps, allocator = Lengths(*map(min, lengths(cell), MOST_STEPS)), cell.samples.allocator
    with executor.session(planned, progress) as session, scratch() as output:
        profiling = Profiling(session, planned, output, steps, cell.samples.budget)
        profiling.heap({})
        stacks = native_culprits(heap_changes(output, allocator), steps.window)[0]
        native = [each for each in stacks if each.name != PYTHON_CODE.function and not _FOREIGN_CALL.search(each.name)]
        site = tuple(takewhile(PYTHON_CODE.function.__ne__, _main(native, cell)))
        if not site and has_memray(cell):
            profiling.memray(cell.python, native=False)
            # The rest is pytest's, and one table that it replaces can outweigh so short a run.
            changes = [each for each in object_changes(output, "memray-lines") if each.own_line or each.library]
            site = _main(python_culprits(changes, steps.window, allocator), cell)[:1]
    return tuple(redact(frame, planned.probe.root, planned.variables) for frame in site)


def _main(culprits: list[Culprit], cell: Cell) -> Site:
    largest = max(culprits, key=lambda each: each.bytes_per_step, default=None)
    if largest and largest.bytes_per_step >= MAIN_SHARE * visible_rate(cell):
        return largest.stack or (largest.name,)
    return ()
