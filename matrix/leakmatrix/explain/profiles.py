"""Chooses the profilers that can see a cell's leak, runs them, and gathers what they found."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from leakmatrix.errors import LeakmatrixError
from leakmatrix.explain.cures import FOR_ARROW
from leakmatrix.explain.objects import ObjectChange, Traced, object_changes, read_each
from leakmatrix.explain.profiling import Profiling
from leakmatrix.explain.recording import BlockChange, heap_changes, memray_changes
from leakmatrix.explain.sizing import HEAPS, grows, has_memray, leaks_mappings, visible_rate
from leakmatrix.measure.link import ProbeFailed
from leakmatrix.results.cell import Cell
from leakmatrix.results.redaction import Redactor
from leakmatrix.samples import Counter
from leakmatrix.text import printable

LOG_LINES = 20
STEPS_TO_SEE_CALLS = 8


@dataclass
class Profiles:
    cell: Cell
    profiling: Profiling
    output: Path
    say: Callable[[str], None]
    used: list[str] = field(default_factory=list)
    blocks: list[BlockChange] = field(default_factory=list)
    lines: list[ObjectChange] = field(default_factory=list)
    types: list[ObjectChange] = field(default_factory=list)
    called: list[str] = field(default_factory=list)

    def take(self) -> None:
        cell, allocator = self.cell, self.cell.samples.allocator
        is_service = self.profiling.planned.probe.service is not None
        in_children = is_service or grows(cell, Counter.CHILD_MEMORY)
        in_arrow = grows(cell, Counter.BUNDLED) and "pyarrow" in cell.samples.bundled
        if not is_service and (grows(cell, Counter.HEAP) or in_arrow):
            with self._under("heaptrack"):
                # Arrow's own pool is closed to a profiler, but it can be told to use malloc.
                self.profiling.heap(dict([FOR_ARROW] * in_arrow))
            self.blocks += heap_changes(self.output, allocator)
        self._python_objects()
        is_native = grows(cell, *HEAPS) and not self._lines_explain_it()
        if has_memray(cell) and (is_native or leaks_mappings(cell)):
            with self._under("memray"):
                self.profiling.memray(cell.python, native=in_children or leaks_mappings(cell))
            self.lines = object_changes(self.output, "memray-lines")
            self.blocks += memray_changes(self.output, "mappings", allocator) if leaks_mappings(cell) else []
            self.blocks += memray_changes(self.output, "heap", allocator) if in_children and not self.blocks else []
        self._trace()

    def _python_objects(self) -> None:
        try:
            self.profiling.objects()
        except ProbeFailed as failed:
            self.say(f"Python lines and types are left out. {self._shown(failed.failure.reason)}")
            return
        self.lines, self.types = (object_changes(self.output, kind) for kind in ("lines", "types"))

    def _trace(self) -> None:
        cell = self.cell
        # memray misses a malloc that is called through ctypes, as well as other allocators.
        is_unexplained = grows(cell, Counter.HEAP, Counter.BUNDLED, Counter.PRIVATE) and not self._lines_explain_it()
        if not is_unexplained and cell.evidence != "lost":
            return
        try:
            self.profiling.trace(self.profiling.lengths.window if is_unexplained else STEPS_TO_SEE_CALLS)
        except ProbeFailed as failed:
            self.say(f"The lines were not traced. {self._shown(failed.failure.reason)}")
            return
        traces = read_each(self.output, "traced", Traced)
        self.called = sorted({library for each in traces for library in each.libraries})
        lines = [line for each in traces for line in _growing(cell, each)]
        if is_unexplained and self._gained(lines) > self._gained(self.lines):
            self.lines = lines
            self.used.append("a line tracer")

    def _gained(self, lines: list[ObjectChange]) -> int:
        return sum(change.gained(self.cell.samples.allocator) for change in lines)

    def _lines_explain_it(self) -> bool:
        return 2 * self._gained(self.lines) >= visible_rate(self.cell) * self.profiling.lengths.window

    @contextmanager
    def _under(self, profiler: str) -> Iterator[None]:
        try:
            yield
        except ProbeFailed as failed:
            log = "\n".join(failed.failure.log.splitlines()[-LOG_LINES:])
            reason = f"could not profile it under {profiler}. {self._shown(failed.failure.reason)}"
            raise LeakmatrixError(reason, self._shown(log)) from failed
        self.used.append(profiler)

    def _shown(self, text: str) -> str:
        return printable(Redactor(self.profiling.planned).message(text))


def _growing(cell: Cell, traced: Traced) -> list[ObjectChange]:
    if grows(cell, Counter.BUNDLED):
        return traced.bundled
    return traced.private if grows(cell, Counter.PRIVATE) else traced.heap
