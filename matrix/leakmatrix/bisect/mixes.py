"""The environments of an old and a new pin file, and those that take some pins from each."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from msgspec.structs import replace

from leakmatrix.bisect.blame import PYTHON
from leakmatrix.bisect.changes import Versions
from leakmatrix.bisect.measurer import Measurer
from leakmatrix.bisect.search import Answer
from leakmatrix.catalogue.python_names import names_a_patch
from leakmatrix.catalogue.pythons import satisfies
from leakmatrix.catalogue.requirements import folders
from leakmatrix.catalogue.specs import Probe
from leakmatrix.errors import UsageError
from leakmatrix.files import write_atomically
from leakmatrix.plan.cells import PlannedCell, Request
from leakmatrix.plan.cpython import as_target
from leakmatrix.plan.pinned import BaseEnvironment, pinned_cells
from leakmatrix.plan.pins.installable import read_installable
from leakmatrix.plan.pins.pin_file import Pin, PinFile
from leakmatrix.plan.request import checked, checked_python, named_probes, places
from leakmatrix.results.cell import Cell
from leakmatrix.running.display import say
from leakmatrix.text import digest

End = tuple[BaseEnvironment, PlannedCell]
Key = tuple[tuple[str, str], ...]


def plan_ends(request: Request, good: Path, bad: Path) -> tuple[End, End]:
    """On one Python, unless the files or the user say otherwise."""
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


@dataclass
class Mixes:
    request: Request
    probe: Probe
    folder: Path  # each mix is written here as a requirements file, which its cell's command names
    measurer: Measurer
    leak: Cell  # the new file's
    _measured: dict[Key, tuple[PlannedCell, Cell]] = field(default_factory=dict)

    @property
    def cells(self) -> list[Cell]:
        return [cell for _, cell in self._measured.values()]

    def add(self, versions: Versions, planned: PlannedCell, cell: Cell) -> None:
        self._measured[_key(versions, {})] = planned, cell

    def cell(self, versions: Versions, label: str, ranges: Mapping[str, str] | None = None) -> Cell:
        """`ranges` replaces some versions by a range for the solver to choose from."""
        key = _key(versions, ranges or {})
        if key not in self._measured:
            say(f"Trying {label}")
            planned = self._plan(versions, ranges or {})
            self._measured[key] = planned, self.measurer.against(planned, self.measurer.cell(planned), self.leak)
        return self._measured[key][1]

    def is_fix(self, versions: Versions, label: str) -> bool:
        """A fix is measured in a second process before it is recommended."""
        key = _key(versions, {})
        if Answer.of(self.cell(versions, label)).grows is False:
            planned, cell = self._measured[key]
            self._measured[key] = planned, self.measurer.confirmed(planned, cell)
        return Answer.of(self._measured[key][1]).grows is False

    def _plan(self, versions: Versions, ranges: Mapping[str, str]) -> PlannedCell:
        pins = [Pin(name=name, version=versions[name]) for name in sorted(versions.keys() - ranges.keys() - {PYTHON})]
        pins += [Pin(name=name, version=None, specifier=specifier) for name, specifier in ranges.items()]
        text = "".join(f"{pin.requirement}\n" for pin in pins)
        path = self.folder / f"mix-{digest(text)}.txt"
        write_atomically(path, text.encode())
        base = BaseEnvironment(PinFile(path=path, pins=tuple(pins)))
        # What --with added is among the pins by now, but for the user's own project.
        request = replace(self.request, requirements=folders(self.request.requirements))
        return pinned_cells(request, [self.probe], [versions[PYTHON]], base)[0]


def _key(versions: Versions, ranges: Mapping[str, str]) -> Key:
    return tuple(sorted({**versions, **ranges}.items()))
