"""The commands that repeat a finding, or take it further."""

import os
import shlex
import sys
from dataclasses import dataclass
from pathlib import Path

from msgspec.structs import replace

from leakmatrix.hunt.suites import OPERATORS, OPERATORS_FOLDER, SDIST
from leakmatrix.plan.cells import Interpreter, PlannedCell
from leakmatrix.results.cell import Cell
from leakmatrix.results.redaction import Redactor, redact
from leakmatrix.running.commands import Command, command_for


@dataclass(frozen=True)
class NextCommands:
    """For this machine, so unlike a cell's own command they name its paths."""

    out: Path | None
    pin_file: Path | None

    def after(self, cell: Cell, planned: PlannedCell) -> tuple[str, ...]:
        """`bisect` needs a package whose releases it can search."""
        command, source = self._command(cell, planned), planned.source
        is_other_python = isinstance(source, Interpreter) and source.path != Path(sys.executable)
        python = [("--python", str(source.path))] if isinstance(source, Interpreter) and is_other_python else []
        wheels = tuple(map(os.path.relpath, source.recipe.wheel_files if source.recipe else ()))
        commands = [command.asking("explain", wheels or command.targets, *python)]
        if planned.release.package and not (source.recipe and (wheels or source.recipe.subject == "pins")):
            commands.append(command.asking("bisect", (cell.package,), ("--bad", cell.version)).without("--python"))
        return tuple(_line(each, planned) for each in commands)

    def between(self, good: Path, pythons: tuple[str, ...], cell: Cell, planned: PlannedCell) -> str:
        """The search from those pins to the ones that were measured."""
        command = self._command(cell, planned).without("-r").without("--python")
        ends = ("--good", os.path.relpath(good)), ("--bad", str(self.pin_file)), ("--python", ",".join(pythons))
        return _line(command.asking("bisect", (), *ends), planned)

    def _command(self, cell: Cell, planned: PlannedCell) -> Command:
        command = command_for(planned, cell.environment).without("-r")
        paths = [(flag, str(path)) for flag, path in (("-r", self.pin_file), ("--out", self.out)) if path]
        return replace(command, options=(*command.options, *paths))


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


def _line(command: Command, planned: PlannedCell) -> str:
    options, test = (word for option in command.options for word in option), Redactor(planned).name(command.workload)
    return shlex.join(["leakmatrix", command.verb, *command.targets, "--probe", test, *options])
