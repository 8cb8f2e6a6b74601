"""The command line that measures a planned cell again. It is built from the plan, never parsed from a stored one."""

import shlex

from msgspec import Struct
from msgspec.structs import replace

from matrix.environment.model import Origin
from matrix.plan.model import PlannedCell
from matrix.results.redaction import redact

Option = tuple[str, str]


class Command(Struct, frozen=True, kw_only=True):
    verb: str
    targets: tuple[str, ...]
    workload: str
    options: tuple[Option, ...]  # in order; a flag may repeat

    def without(self, flag: str) -> "Command":
        return replace(self, options=tuple(option for option in self.options if option[0] != flag))

    def asking(self, verb: str, targets: tuple[str, ...], *options: Option) -> "Command":
        """Another question about the same workload, with the same settings."""
        return replace(self, verb=verb, targets=targets, options=(*options, *self.options))

    def shell_line(self, planned: PlannedCell) -> str:
        """Safe to share: it has none of this machine's secrets or paths."""
        workload = [self.workload] if self.verb == "check" else ["--probe", self.workload]
        words = ["leakmatrix", self.verb, *self.targets, *workload, *(word for each in self.options for word in each)]
        return redact(shlex.join(words), planned.probe.path.parent, planned.variables)


def command_for(planned: PlannedCell, origin: Origin) -> Command:
    source, probe = planned.source, planned.probe
    options = list(source.options.items())
    if source.recipe and origin.lock:
        options.append(("--backend", origin.backend))
    if planned.device != "cpu":
        options.append(("--device", planned.device))
    if planned.budget and planned.budget != probe.budget:
        options.append(("--budget", f"{planned.budget:g}"))
    options += [("--with", requirement) for requirement in planned.requirements]
    options += [("--env", name) for name, _ in planned.variables]
    return Command(
        verb=source.verb,
        targets=source.targets(planned.release, planned.proof),
        workload=probe.name if probe.catalogued else probe.path.name,
        options=tuple(options),
    )
