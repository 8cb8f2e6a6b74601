"""The standard lock file, PEP 751."""

from pathlib import Path
from typing import Any, Literal

from packaging.pylock import Package, Pylock, PylockValidationError

from leakmatrix.errors import UsageError
from leakmatrix.plan.pins.model import Pin, PinFile, bare_address, without_addresses
from leakmatrix.plan.pins.tables import newer_format, require_entries

NEWEST_MAJOR = "1"


def read(path: Path, table: dict[str, Any]) -> PinFile:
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
        marker = marker.replace(f'"{group}" in dependency_groups', 'os_name == "posix"')
    return Pin(
        name=package.name,
        version=str(package.version) if package.version else None,
        where=str(path),
        markers=(marker,) if marker else (),
        origin=_origin(package),
        index=bare_address(package.index or ""),
        file_host=bare_address(file.url or "").partition("/")[0] if file and not package.index else "",
        sha256=file.hashes.get("sha256", "") if file else "",
    )


def _origin(package: Package) -> Literal["index", "project", "git", "path", "URL"]:
    if package.vcs:
        return "git"
    if package.directory:
        return "project" if package.directory.path.rstrip("/") in (".", "") else "path"
    if package.archive:
        return "URL" if package.archive.url else "path"
    file = next(iter(package.wheels or ()), package.sdist)
    return "index" if package.index or (file and file.url) else "path"
