"""The environments that a hunt goes through."""

import sys
from collections.abc import Sequence

from msgspec.structs import replace

from leakmatrix.catalogue.requirements import overridden
from leakmatrix.catalogue.targets import parse_target
from leakmatrix.errors import UsageError
from leakmatrix.hunt.suites import ANY_TEST, needs_a_release, usual_requirements
from leakmatrix.plan.model import Interpreter, PlannedCell, Request
from leakmatrix.plan.planner import plan
from leakmatrix.plan.releases import is_wheel
from leakmatrix.plan.request import places

# Planning asks for a workload. Every test needs the same environment, so any id will do.
STAND_IN = f"suite::{ANY_TEST}"


def plan_releases(request: Request, suites: Sequence[str]) -> list[PlannedCell]:
    """A cell for each release, oldest first. A bare name means the newest release."""
    if len(request.pythons) > 1:
        raise UsageError("a hunt uses one Python", "Run it once for each.")
    if not request.targets and any(map(needs_a_release, suites)):
        raise UsageError(
            "--operators and --tests sdist need a TARGET", "Name the package, as in `hunt torch --operators`."
        )
    if not (request.targets or request.pythons or request.pin_file):
        request = replace(request, pythons=(sys.executable,))
    request = replace(request, probes=(STAND_IN,), devices=("cpu",))
    if any(isinstance(place, Interpreter) for place in places(request)[1]):
        return plan(request)
    cells = []
    for target in request.targets or (None,):
        framework = "" if not target or is_wheel(target) else parse_target(target).package.framework_name
        usual = tuple(name for text in suites for name in usual_requirements(text, framework))
        asked = replace(request, requirements=overridden(tuple(dict.fromkeys(usual)), request.requirements))
        cells += plan(replace(asked, targets=(_with_version(target, request),) if target else ()))
    return list(dict.fromkeys(cells))


def _with_version(target: str, request: Request) -> str:
    if is_wheel(target) or parse_target(target).versions:
        return target
    cells = plan(replace(request, targets=(target,)))
    usable = [cell for cell in cells if cell.source.recipe and not cell.release.yanked] or cells
    return f"{target}=={usable[-1].release.version}"
