"""The cells of the old and the new file, on one Python unless the files or the user say otherwise."""

from pathlib import Path

from msgspec.structs import replace

from leakmatrix.catalogue.python_names import names_a_patch
from leakmatrix.catalogue.pythons import satisfies
from leakmatrix.errors import UsageError
from leakmatrix.plan.cpython import as_target
from leakmatrix.plan.model import PlannedCell, Request
from leakmatrix.plan.pinned import BaseEnvironment, pinned_cells
from leakmatrix.plan.pins.installable import read_installable
from leakmatrix.plan.request import checked, checked_python, named_probes, places

End = tuple[BaseEnvironment, PlannedCell]


def plan_ends(request: Request, good: Path, bad: Path) -> tuple[End, End]:
    request = checked(request)
    (probe,) = named_probes(request)
    if places(request)[1]:
        raise UsageError("bisect installs both files, so it cannot use an existing interpreter", "Give --python X.Y.")
    if len(request.pythons) > 2 or len(request.devices or probe.devices) > 1:
        raise UsageError("bisect compares two environments", "Give one --device, and --python X.Y or --python OLD,NEW.")
    bases = [BaseEnvironment(read_installable(path)) for path in (good, bad)]
    asked = [checked_python(python) for python in request.pythons]
    pythons = (asked[0], asked[-1]) if asked else _pythons(bases[0], bases[1], probe.requires_python)
    for python in filter(names_a_patch, pythons):
        as_target(python)  # which refuses a patch release that does not exist
    if pythons[0] == pythons[1] and _requirements(bases[0], pythons[0]) == _requirements(bases[1], pythons[1]):
        advice = "To compare two Pythons, add --python OLD,NEW."
        raise UsageError(f"{good} and {bad} install the same packages on Python {pythons[0]}", advice)
    old, new = (pinned_cells(request, [probe], [python], base)[0] for base, python in zip(bases, pythons, strict=True))
    if old.release == new.release:  # two files of one name, in different folders
        old = replace(old, release=replace(old.release, package=f"{old.release.package} (good)"))
    return (bases[0], old), (bases[1], new)


def _requirements(base: BaseEnvironment, python: str) -> set[str]:
    return {pin.requirement for pin in base.file.pins if pin.origin == "index" and pin.applies_on(python)}


def _pythons(old: BaseEnvironment, new: BaseEnvironment, requires_python: str) -> tuple[str, str]:
    if old.file.python and new.file.python:
        return old.file.python, new.file.python
    stated, other = (new, old) if new.file.python else (old, new)
    shared = [each for each in stated.pythons() if satisfies(each, requires_python) and other.suits(each)]
    if shared:
        return shared[-1], shared[-1]
    return old.best_python(requires_python), new.best_python(requires_python)
