import shutil
import sys
from pathlib import Path
from typing import TYPE_CHECKING, NoReturn

import click

from leakmatrix.cli import options
from leakmatrix.cli.workload_options import WorkloadCommand, workload
from leakmatrix.errors import LeakmatrixError, UsageError

if TYPE_CHECKING:
    from leakmatrix.catalogue.specs import Device, Handling, Mounts


@click.command("check", cls=WorkloadCommand, short_help="Judge a script, test, service or probe, building nothing.")
@click.argument("file")
@workload
@options.measuring_in_place
@options.out(default=None)
def command(
    file: str,
    loop: int | None,
    arguments: tuple[str, ...],
    mounts: "Mounts",
    handling: "Handling",
    devices: "tuple[Device, ...]",
    backend: str,
    pythons: tuple[str, ...],
    requirements: tuple[str, ...],
    variables: tuple[tuple[str, str], ...],
    budget: float | None,
    memory: int | None,
    as_json: bool,
    out: Path | None,
) -> None:
    """Judge FILE in this Python, or the one that --python names.

    FILE is a script, a notebook, -m PACKAGE, a pytest id, a service file or a probe. A script's own arguments go
    after --.

    The exit status suits `git bisect run`: 1 for a leak, 125 for no answer, and otherwise 0.
    """
    from leakmatrix.catalogue.probes import load_probe, with_options
    from leakmatrix.catalogue.specs import Release
    from leakmatrix.cli.output import exit_status, print_cell, print_json
    from leakmatrix.plan.cells import Interpreter, PlannedCell
    from leakmatrix.plan.settings import with_project_allow
    from leakmatrix.results import store
    from leakmatrix.running.display import display, say
    from leakmatrix.running.executor import LocalExecutor, share_memory

    if backend == "docker" or requirements:
        _builds_nothing()
    if len(devices) > 1 or len(pythons) > 1:
        raise UsageError("check measures one cell", "For several devices or Pythons, use `leakmatrix run`.")
    probe = with_options(load_probe(file), loop, arguments, mounts, with_project_allow(handling, Path.cwd()))
    planned = PlannedCell(
        release=Release(package="", version=""),
        source=Interpreter(find_interpreter(pythons[0]) if pythons else Path(sys.executable)),
        proof=None,
        probe=probe,
        device=(*devices, *probe.devices, "cpu")[0],
        variables=variables,
        budget=budget or probe.budget,
    )
    with display(1) as shown, shown.working_on(planned) as progress:
        cell = LocalExecutor(_builds_nothing, share_memory(1, memory)[1]).measure(planned, progress)
    (print_json if as_json else print_cell)(cell)
    try:
        if out:
            store.save(out, cell)
    except LeakmatrixError as error:
        say(f"leakmatrix: {error}")
        sys.exit(options.NO_ANSWER_STATUS)
    sys.exit(exit_status(cell))


def _builds_nothing() -> NoReturn:
    raise UsageError("check builds and installs nothing", "For --with or --backend docker, use `leakmatrix run`.")


def find_interpreter(name: str) -> Path:
    if found := shutil.which(Path(name).expanduser()) or shutil.which(f"python{name}"):
        return Path(found).absolute()
    raise UsageError(f"no interpreter {name} here", "Give its path. `leakmatrix run --python X.Y` installs one.")
