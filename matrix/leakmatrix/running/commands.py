"""The command line that measures a planned cell again. It is built from the plan, never parsed from a stored one."""

import os
import shlex
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from leakmatrix.catalogue.specs import Handling
from leakmatrix.environment.interfaces import Origin
from leakmatrix.plan.cells import OwnBuild, PlannedCell
from leakmatrix.results.redaction import Redactor, is_private

Option = tuple[str, ...]  # a flag, and its value if it takes one


class Command(Struct, frozen=True, kw_only=True):
    verb: str
    targets: tuple[str, ...]
    workload: str
    options: tuple[Option, ...]  # in order; a flag may repeat
    arguments: tuple[str, ...] = ()  # a script's own

    def without(self, flag: str) -> "Command":
        return replace(self, options=tuple(option for option in self.options if option[0] != flag))

    def asking(self, verb: str, targets: tuple[str, ...], *options: Option) -> "Command":
        """Another question about the same workload, with the same settings."""
        return replace(self, verb=verb, targets=targets, options=(*options, *self.options))

    def shell_line(self, planned: PlannedCell) -> str:
        """Safe to share: it has none of this machine's secrets or paths. The reader fills in private arguments."""
        redactor = Redactor(planned)
        workload = [*["--probe"] * (self.verb != "check" and not planned.probe.package), redactor.name(self.workload)]
        options = (word for each in self.options for word in each)
        words = ["leakmatrix", self.verb, *map(redactor.source, (*self.targets, *workload, *options))]
        if self.arguments:
            words += ["--", *(["ARGUMENTS"] if is_private(planned.probe) else map(redactor.message, self.arguments))]
        return shlex.join(words)


def command_for(planned: PlannedCell, origin: Origin) -> Command:
    source, probe = planned.source, planned.probe
    options: list[Option] = list(source.options.items())
    if source.recipe and origin.lock:
        options.append(("--backend", origin.backend))
    if planned.device != "cpu":
        options.append(("--device", planned.device))
    if planned.budget and planned.budget != probe.budget:
        options.append(("--budget", f"{planned.budget:g}"))
    options += [("--with", requirement) for requirement in planned.requirements]
    options += [("--env", name) for name, _ in planned.variables]
    options += [("--loop", str(probe.loop))] * bool(probe.loop)
    options += [("--mount", _from_here(path) + f":{inside}" * (inside != path)) for path, inside in probe.mounts]
    options += _handling(probe.handling)
    command = Command(
        verb=source.verb,
        targets=source.targets(planned.release, planned.proof),
        workload=f"--module={probe.package}"
        if probe.package
        else probe.name
        if probe.catalogued or probe.module
        else _from_here(probe.path) + f"::{probe.test}" * bool(probe.test),
        arguments=probe.arguments,
        options=tuple(options),
    )
    return _on_own_build(command, planned, planned.own_build) if planned.own_build else command


def _handling(handling: Handling) -> list[Option]:
    flags = {
        "--no-sandbox": not handling.sandbox,
        "--network": handling.network,
        "--include-source": handling.include_source,
    }
    return [*((flag,) for flag, is_set in flags.items() if is_set), *(("--allow", each) for each in handling.allow)]


def _on_own_build(command: Command, planned: PlannedCell, own: OwnBuild) -> Command:
    """Where the build lies is this machine's business, so the reader fills that in."""
    release = planned.release
    is_named = planned.proof and planned.proof.base_version
    options = {
        "--python": "" if own.class_path or "--image" in planned.source.options else "PATH",
        "--class-path": own.class_path and "CLASSPATH",
        "--tag": own.tag,
        "--build": own.label,
    }
    target = f"{release.package}=={release.version}" if is_named else release.package
    return command.asking("run", (target,), *(option for option in options.items() if option[1]))


def _from_here(path: Path) -> str:
    """Relative, so that it works from the folder where the run was made, and names nothing above that folder."""
    return os.path.relpath(path, Path.cwd().resolve())
