"""The releases that a project uses: from a requirements or lock file, or from this environment."""

from importlib import metadata
from pathlib import Path

from matrix.plan.pins.model import Pin
from matrix.plan.pins.reader import read_pin_file


def installed_pins() -> list[Pin]:
    pins = {Pin(name=one.name, version=one.version) for one in metadata.distributions() if one.metadata["Name"]}
    return sorted(pins, key=lambda pin: pin.name.lower())


def pins_in(path: Path) -> list[Pin]:
    """Markers are not evaluated: the file may be meant for another machine or Python than this one."""
    # A checkout's version number does not make it that release.
    pins = read_pin_file(path).pins
    return list(dict.fromkeys(Pin(name=pin.name, version=None if pin.origin == "git" else pin.version) for pin in pins))
