"""What `run`, `bisect` and `explain` all set up, and leave behind."""

import threading
from collections.abc import Sequence
from functools import cache
from pathlib import Path

from msgspec.structs import replace

from leakmatrix.cli.options import require_replaceable
from leakmatrix.environment.backends.choice import choose_backend
from leakmatrix.environment.interfaces import Backend
from leakmatrix.errors import LeakmatrixError
from leakmatrix.files import sealed, write_atomically
from leakmatrix.plan.cells import PlannedCell
from leakmatrix.report.bug_report import bug_report
from leakmatrix.report.site.pages import write_site
from leakmatrix.results import store
from leakmatrix.results.cell import Cell
from leakmatrix.running.cells import with_source
from leakmatrix.running.commands import Command
from leakmatrix.running.display import say
from leakmatrix.running.executor import BackendName, LocalExecutor, share_memory
from leakmatrix.text import listing


def local_executor(name: BackendName, memory: int | None, jobs: int = 1) -> tuple[LocalExecutor, int]:
    """The executor, and how many of the jobs fit on it."""
    choose, choosing = cache(lambda: choose_backend(name, say)), threading.Lock()

    def backend() -> Backend:
        with choosing:
            return choose()

    fitting, limits = share_memory(jobs, memory)
    if fitting < jobs:
        say(f"The free memory has room for {fitting} of the {jobs} jobs.")
    return LocalExecutor(backend, limits), fitting


def publish(out: Path) -> None:
    """Draws all that the folder holds, since other runs may share it."""
    if (out / "cells").is_dir():
        say(f"The matrix is in {write_site(store.read_all([out / 'cells'], say), out)}")


def write_bug_report(
    path: Path,
    cell: Cell,
    planned: PlannedCell,
    command: Command,
    boundary: Sequence[str] = (),
    others: Sequence[Cell] = (),
) -> None:
    """Unlike a result, it has the workload's code and arguments, since its reader must be able to run it."""
    probe = planned.probe
    planned = replace(planned, probe=replace(probe, handling=replace(probe.handling, include_source=True)))
    cell = with_source(cell, planned)
    if cell.probe_file.source and not probe.catalogued:
        parts = [cell.probe_file.file, *cell.probe_file.imported, *["its arguments"] * bool(probe.arguments)]
        say(f"{path} will contain your code: {listing(parts)}. Read it for secrets before you share it.")
    write_markdown(path, bug_report(cell, command=command.shell_line(planned), boundary=boundary, others=others))


def write_markdown(path: Path, text: str) -> None:
    require_replaceable(path)
    try:
        write_atomically(path, sealed(path, text.encode()))
    except OSError as error:
        raise LeakmatrixError(f"cannot write {path}: {error.strerror}") from error
    say(f"Wrote {path}")
