"""Measures environments that take some pins from each of two files."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from msgspec.structs import replace

from leakmatrix.bisect.blame import PYTHON
from leakmatrix.bisect.upgrade.changes import Versions
from leakmatrix.catalogue.model import Probe
from leakmatrix.files import write_atomically
from leakmatrix.plan.model import PlannedCell, Request
from leakmatrix.plan.pinned import BaseEnvironment, pinned_cells
from leakmatrix.plan.pins.model import Pin, PinFile
from leakmatrix.results.model import Cell
from leakmatrix.running.display import say
from leakmatrix.running.executor import LocalExecutor
from leakmatrix.running.runner import Runner
from leakmatrix.text import digest
from leakmatrix.verdict.witness import is_too_coarse

Key = tuple[tuple[str, str], ...]


def leaks(cell: Cell, known_leak: Cell) -> bool | None:
    """None for no answer, and for a measurement too coarse to have shown the known leak."""
    return cell.verdict.keeps_growing if cell.verdict.is_answer and not is_too_coarse(cell, known_leak) else None


@dataclass
class Mixes:
    request: Request
    probe: Probe
    needs_extra_indexes: bool
    folder: Path  # each mix is written here as a requirements file, which its cell's command names
    executor: LocalExecutor
    runner: Runner
    leak: Cell  # the new file's
    _measured: dict[Key, tuple[PlannedCell, Cell]] = field(default_factory=dict)

    @property
    def cells(self) -> list[Cell]:
        return [cell for _, cell in self._measured.values()]

    def leaks(self, cell: Cell) -> bool | None:
        return leaks(cell, self.leak)

    def add(self, versions: Versions, planned: PlannedCell, cell: Cell) -> None:
        self._measured[_key(versions, {})] = planned, cell

    def cell(self, versions: Versions, label: str, ranges: Mapping[str, str] | None = None) -> Cell:
        """`ranges` replaces some versions by a range for the solver to choose from."""
        key = _key(versions, ranges or {})
        if key not in self._measured:
            say(f"Trying {label}")
            planned = self._plan(versions, ranges or {})
            self._measured[key] = (
                planned,
                self.runner.as_witness(self.executor, planned, self.runner.cell(self.executor, planned), self.leak),
            )
        return self._measured[key][1]

    def is_fix(self, versions: Versions, label: str) -> bool:
        """A fix is measured in a second process before it is recommended."""
        key = _key(versions, {})
        if self.leaks(self.cell(versions, label)) is False:
            planned, cell = self._measured[key]
            self._measured[key] = planned, self.runner.confirmed(self.executor, planned, cell)
        return self.leaks(self._measured[key][1]) is False

    def _plan(self, versions: Versions, ranges: Mapping[str, str]) -> PlannedCell:
        pins = [Pin(name=name, version=versions[name]) for name in sorted(versions.keys() - ranges.keys() - {PYTHON})]
        pins += [Pin(name=name, version=None, specifier=specifier) for name, specifier in ranges.items()]
        text = "".join(f"{pin.requirement}\n" for pin in pins)
        path = self.folder / f"mix-{digest(text)}.txt"
        write_atomically(path, text.encode())
        base = BaseEnvironment(PinFile(path=path, pins=tuple(pins), needs_extra_indexes=self.needs_extra_indexes))
        # What --with added is among the pins by now.
        return pinned_cells(replace(self.request, requirements=()), [self.probe], [versions[PYTHON]], base)[0]


def _key(versions: Versions, ranges: Mapping[str, str]) -> Key:
    return tuple(sorted({**versions, **ranges}.items()))
