"""The releases that a project's file names."""

from pathlib import Path

from leakmatrix.catalogue.python_names import names_a_patch, python_version
from leakmatrix.plan.pins.model import Pin
from leakmatrix.plan.pins.reader import read_any_file


def pins_in(path: Path) -> list[Pin]:
    """Markers are not evaluated: the file may be meant for another machine or Python than this one."""
    file = read_any_file(path)
    # A checkout's version number does not make it that release.
    pins = [
        Pin(name=pin.name, version=None if pin.origin == "git" else pin.version, specifier=pin.specifier)
        for pin in file.pins
    ]
    if names_a_patch(file.python):
        pins.append(Pin(name="python", version=python_version(file.python)))
    return list(dict.fromkeys(pins))
