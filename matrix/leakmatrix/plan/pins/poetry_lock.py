"""poetry.lock. What applies is every group's packages, without those that only an extra needs."""

import re
from itertools import takewhile
from pathlib import Path
from typing import Any, Literal

from msgspec import Struct
from packaging.utils import canonicalize_name
from packaging.version import InvalidVersion, Version

from leakmatrix.errors import UsageError
from leakmatrix.plan.pins.model import Pin, PinFile, bare_address
from leakmatrix.plan.pins.tables import checked, entries_as, newer_format, specifier_text

NEWEST_MAJOR = 2
_ORIGINS: dict[str, Literal["git", "path", "URL"]] = {"git": "git", "directory": "path", "file": "path", "url": "URL"}


class _Package(Struct):
    name: str
    version: str
    optional: bool = False
    groups: list[str] = []
    markers: str | dict[str, str] = ""  # for each group, where they differ
    source: dict[str, Any] = {}
    dependencies: dict[str, Any] = {}


def read(path: Path, table: dict[str, Any]) -> PinFile:
    metadata = table["metadata"]
    if not isinstance(metadata, dict) or "content-hash" not in metadata:
        raise UsageError(
            f"{path}: cut off, or not Poetry's: [metadata] has no content-hash", "Run `poetry lock` again."
        )
    version = str(metadata.get("lock-version", "1.0"))
    if version.partition(".")[0] not in map(str, range(1, NEWEST_MAJOR + 1)):
        raise newer_format(path, "lock-version", version, f"up to {NEWEST_MAJOR}.x")
    packages = entries_as(path, table.get("package", []), _Package)
    conditional = _conditions(packages) if version in ("1.0", "1.1", "2.0") else {}
    return PinFile(
        path=path,
        pins=tuple(checked(_pin(path, each, conditional)) for each in packages),
        requires_python=as_specifier(path, str(metadata.get("python-versions", "*"))),
    )


def _conditions(packages: list[_Package]) -> dict[str, list[str]]:
    """Before 2.1 a marker stands only beside each dependency on the package, as for pywin32."""
    found: dict[str, list[str]] = {}
    for package in packages:
        for name, needs in package.dependencies.items():
            for need in needs if isinstance(needs, list) else [needs]:
                marker = str(need.get("markers", "")) if isinstance(need, dict) else ""
                found.setdefault(canonicalize_name(name), []).append("" if "extra" in marker else marker)
    return found


def _pin(path: Path, package: _Package, conditional: dict[str, list[str]]) -> Pin:
    name = canonicalize_name(package.name)
    if isinstance(package.markers, dict):
        markers = [package.markers.get(group, "") for group in package.groups]
    else:
        markers = conditional.get(name, [package.markers])
    return Pin(
        name=name,
        version=package.version,
        where=str(path),
        markers=tuple(markers) if all(markers) else (),
        is_optional=package.optional,
        origin=_ORIGINS.get(str(package.source.get("type")), "index"),
        index=bare_address(str(package.source.get("url", ""))),
    )


def as_specifier(path: Path, text: str) -> str:
    """Poetry also writes ^3.9, ~3.9, 3.9.* and a bare version. Alternatives are left to the packages' own wheels."""
    text = text.strip()
    if text == "*" or "|" in text:
        return ""
    if "," in text:
        return ",".join(filter(None, (as_specifier(path, part) for part in text.split(","))))
    if text.startswith("^") or (text.startswith("~") and not text.startswith("~=")):
        try:
            version = Version(text[1:])
        except InvalidVersion:
            return specifier_text(path, text)
        zeros = len(list(takewhile(lambda number: number == 0, version.release)))
        kept = version.release[: zeros + 1 if text[0] == "^" else 2]
        return f">={version},=={'.'.join(map(str, kept))}.*"
    return specifier_text(path, re.sub(r"^=?\s*(?=\d)", "==", text))
