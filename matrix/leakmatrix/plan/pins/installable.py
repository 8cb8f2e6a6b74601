"""A pin file as the start of an environment. What the configured indexes lack is refused by name."""

from dataclasses import replace
from pathlib import Path

from leakmatrix.catalogue.python_names import series
from leakmatrix.catalogue.pythons import PYTHONS
from leakmatrix.errors import UsageError
from leakmatrix.plan.index_address import bare_address, configured_index, extra_indexes
from leakmatrix.plan.pins.pin_file import Pin, PinFile
from leakmatrix.plan.pins.reader import read_pin_file
from leakmatrix.plan.pypi import has_file
from leakmatrix.plan.request import checked_python
from leakmatrix.text import one_line

MOST_PINS = 2000
_SET_THE_INDEX = "Name that index, with its credentials, in PIP_EXTRA_INDEX_URL or UV_INDEX, or remove the entry."


def read_installable(path: Path) -> PinFile:
    """A package of the same name on PyPI may be a stranger's, so it is never installed in a private one's place."""
    from pypi_simple import PYPI_SIMPLE_ENDPOINT

    file = read_pin_file(path)
    pythons = [*PYTHONS, *([series(checked_python(file.python))] if file.python else [])]
    pins = [pin for pin in file.pins if not pin.is_optional and any(map(pin.applies_on, pythons))]
    if len(pins) > MOST_PINS:
        raise UsageError(f"{path}: more than the limit of {MOST_PINS:,} entries")
    if not (file.python or any(pin.origin != "project" for pin in pins)):
        raise UsageError(f"{path}: lists no packages")
    for pin in pins:
        if pin.origin not in ("index", "project"):
            raise UsageError(
                f"{pin.where}: {one_line(pin.name, 80)} comes from a {pin.origin} source, not from a package index",
                "Remove it from a copy of the file, or pin a published release. "
                "To measure a build of your own, give its wheel as the target.",
            )
    configured = {bare_address(each) for each in (PYPI_SIMPLE_ENDPOINT, configured_index(), *extra_indexes()) if each}
    for where, address in file.indexes:
        if address not in configured:
            raise UsageError(f"{where}: names the index {_host(address)}, which is not configured", _SET_THE_INDEX)
    # pip's pylock.toml names no index, only files. One file stands for all that are on its host.
    for pin in [*pins, *{pin.file_host: replace(pin, index=pin.file_host) for pin in pins if pin.file_host}.values()]:
        if pin.index and pin.index not in configured and not _is_on_offer(pin):
            problem = f"{pin.where}: {pin.name} comes from the index {_host(pin.index)}, which is not configured"
            raise UsageError(problem, _SET_THE_INDEX)
    return replace(file, pins=tuple(pins))


def _is_on_offer(pin: Pin) -> bool:
    return bool(pin.file_host and pin.hashes) and has_file(pin.name, pin.hashes)


def _host(address: str) -> str:
    """Some indexes take their token in the path."""
    return one_line(address.partition("/")[0] or "in a local folder", 80)
