"""The releases that a project's file names."""

import platform
from dataclasses import dataclass
from pathlib import Path

from leakmatrix.catalogue.python_names import names_a_patch, python_version
from leakmatrix.catalogue.rules import specifier
from leakmatrix.plan.pins.pin_file import Pin, PinFile
from leakmatrix.plan.pins.reader import read_any_file

_SERIES = ("2.7", *(f"3.{minor}" for minor in range(5, 30)))


@dataclass(frozen=True)
class ProjectPins:
    pins: list[Pin]
    python: str  # the one that markers were evaluated for, on Linux
    left_out: list[Pin]  # their markers do not hold there


def pins_in(path: Path, python: str = "") -> ProjectPins:
    file = read_any_file(path)
    named = python or file.python
    python = named or _likely_python(file)
    # A checkout's version number does not make it that release.
    pins = [
        Pin(name=pin.name, version=None if pin.origin == "git" else pin.version, specifier=pin.specifier)
        for pin in file.pins
        if pin.applies_on(python)
    ]
    if names_a_patch(named):
        pins.append(Pin(name="python", version=python_version(named)))
    return ProjectPins(list(dict.fromkeys(pins)), python, [pin for pin in file.pins if not pin.applies_on(python)])


def _likely_python(file: PinFile) -> str:
    """The one that leakmatrix runs on, or else the oldest that the file allows."""
    here, allowed = platform.python_version(), specifier(file.requires_python)
    if here in allowed:
        return here
    return next((each for each in _SERIES if f"{each}.0" in allowed or f"{each}.99" in allowed), here)
