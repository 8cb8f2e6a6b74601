"""The standard lock file, PEP 751."""

import os
from pathlib import Path
from typing import Any

from packaging.pylock import Package, Pylock, PylockValidationError

from leakmatrix.errors import UsageError
from leakmatrix.plan.index_address import bare_address
from leakmatrix.plan.pins.pin_file import ALWAYS, Origin, Pin, PinFile, without_addresses
from leakmatrix.plan.pins.tables import newer_format, require_entries

NEWEST_MAJOR = "1"


def read(path: Path, table: dict[str, Any], text: str) -> PinFile:
    if str(table["lock-version"]).partition(".")[0] != NEWEST_MAJOR:
        raise newer_format(path, "lock-version", table["lock-version"], f"{NEWEST_MAJOR}.x")
    require_entries(path, table.get("packages"))
    for number, entry in enumerate(table["packages"], 1):
        _validated(f"{path}, entry {str(entry.get('name') or number)[:80]}", table | {"packages": [entry]})
    lock = _validated(str(path), table)
    return PinFile(
        path=path,
        pins=tuple(_pin(path, package, lock) for package in lock.packages),
        requires_python=str(lock.requires_python or ""),
    )


def _validated(where: str, table: dict[str, Any]) -> Pylock:
    try:
        return Pylock.from_dict(table)
    except PylockValidationError as error:
        problem = without_addresses(error.message)
        raise UsageError(f"{where}: {problem}", "If the file was cut off, lock the project again.") from None


def _pin(path: Path, package: Package, lock: Pylock) -> Pin:
    file = next(iter(package.wheels or ()), package.sdist)
    marker = str(package.marker or "")
    for group in lock.default_groups or ():
        marker = marker.replace(f'"{group}" in dependency_groups', ALWAYS)
    return Pin(
        name=package.name,
        version=str(package.version) if package.version else None,
        where=str(path),
        markers=(marker,) if marker else (),
        origin=_origin(package),
        folder=os.path.normpath(package.directory.path) if package.directory else "",
        index=bare_address(package.index or ""),
        file_host=bare_address(file.url or "").partition("/")[0] if file and not package.index else "",
        hashes=frozenset(file.hashes.values() if file else ()),
    )


def _origin(package: Package) -> Origin:
    if package.vcs:
        return "git"
    if package.directory:
        return "project"
    if package.archive:
        return "URL" if package.archive.url else "path"
    file = next(iter(package.wheels or ()), package.sdist)
    return "index" if package.index or (file and file.url) else "path"
