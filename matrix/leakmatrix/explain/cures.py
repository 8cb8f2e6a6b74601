"""Allocator settings that may end the growth. Each is measured before it is recommended."""

from collections.abc import Callable

from msgspec.structs import replace

from leakmatrix import units
from leakmatrix.plan.cells import PlannedCell
from leakmatrix.results.cell import Cell
from leakmatrix.running.runner import CURED
from leakmatrix.samples import Counter
from leakmatrix.verdict.judgement import Verdict

Setting = tuple[str, str]
FOR_RETENTION: dict[str, list[Setting]] = {
    "glibc": [("MALLOC_MMAP_THRESHOLD_", "65536"), ("MALLOC_ARENA_MAX", "1"), ("MALLOC_MMAP_THRESHOLD_", "8192")],
    "jemalloc": [("MALLOC_CONF", "dirty_decay_ms:0,muzzy_decay_ms:0")],
    "tcmalloc": [("TCMALLOC_RELEASE_RATE", "10")],
}
FOR_ARROW = ("ARROW_DEFAULT_MEMORY_POOL", "system")


def settings_to_try(cell: Cell) -> list[Setting]:
    growing = {growth.counter for growth in cell.growing}
    if Counter.PRIVATE in growing and Counter.BUNDLED not in growing and "pyarrow" in cell.samples.bundled:
        return [FOR_ARROW]
    is_retained = cell.verdict is Verdict.RETAINED and cell.place == "host"
    return FOR_RETENTION.get(cell.samples.allocator, []) if is_retained else []


def find_cure(cell: Cell, planned: PlannedCell, measure: Callable[[PlannedCell], Cell]) -> str:
    """The advice, if a setting works."""
    for name, value in settings_to_try(cell):
        if name in cell.variables:
            continue
        cured = measure(replace(planned, variables=(*planned.variables, (name, value))))
        left = cured.plateau_bytes or 0
        if cured.verdict.is_leak_free and (cell.verdict.keeps_growing or 2 * left < (cell.plateau_bytes or 0)):
            outcome = f"{cured.verdict} at {units.size(left)}" if left else cured.verdict
            return f"Set {name}={value}. {CURED}, this is {outcome}."
    return ""
