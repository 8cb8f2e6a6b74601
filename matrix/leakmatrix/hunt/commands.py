"""The commands that repeat a finding, or take it further."""

import shlex
import sys
from pathlib import Path

from msgspec.structs import replace

from leakmatrix.hunt.suites import OPERATORS, OPERATORS_FOLDER, SDIST
from leakmatrix.plan.model import Interpreter, PlannedCell
from leakmatrix.results.model import Cell
from leakmatrix.results.redaction import SHORTEST_SECRET, redact
from leakmatrix.running.commands import Command, command_for


def next_commands(cell: Cell, planned: PlannedCell, out: Path | None) -> tuple[str, ...]:
    """For this machine, so unlike a cell's own command they name its paths. `bisect` needs a package to search."""
    command = command_for(planned, cell.environment).without("--env")
    # A longer value may be secret, so it must be set where the command is run.
    own = [("--env", name + f"={value}" * (len(value) < SHORTEST_SECRET)) for name, value in planned.variables]
    command = replace(command, options=(*command.options, *own, *[("--out", str(out))] * bool(out)))
    source = planned.source
    is_other_python = isinstance(source, Interpreter) and source.path != Path(sys.executable)
    python = [("--python", str(source.path))] if isinstance(source, Interpreter) and is_other_python else []
    commands = [command.asking("explain", command.targets, *python)]
    if planned.release.package and not (source.recipe and source.recipe.wheel_files):
        commands.append(command.asking("bisect", (cell.package,), ("--bad", cell.version)).without("--python"))
    return tuple(map(_line, commands))


def shareable_command(cell: Cell, planned: PlannedCell, fetched: Path) -> str:
    """Tests that a hunt put into `fetched` are not on another machine, so there a hunt must bring them too."""
    probe = planned.probe
    if not probe.path.is_relative_to(fetched.resolve()):
        return cell.command
    command = command_for(planned, cell.environment)
    if probe.root.name == OPERATORS_FOLDER:
        tests = [OPERATORS, "-k", " and ".join(probe.test.partition("[")[0].split("::"))]
    else:
        tests = ["--tests", f"{SDIST}:{probe.name}"]
    options = (word for option in command.options for word in option)
    words = ["leakmatrix", "hunt", f"{cell.package}=={cell.version}", *tests, *options]
    return shlex.join(redact(word, probe.root, planned.variables) for word in words)


def _line(command: Command) -> str:
    options = (word for option in command.options for word in option)
    return shlex.join(["leakmatrix", command.verb, *command.targets, "--probe", command.workload, *options])
