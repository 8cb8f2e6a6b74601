"""What the TOML lock formats share."""

from pathlib import Path
from typing import TypeVar

import msgspec
from packaging.markers import InvalidMarker, Marker
from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.utils import InvalidName, canonicalize_name
from packaging.version import InvalidVersion, Version

from leakmatrix.errors import UsageError
from leakmatrix.plan.pins.pin_file import Pin

T = TypeVar("T")


def newer_format(path: Path, key: str, found: object, newest: str) -> UsageError:
    return UsageError(
        f"{path}: {key} is {str(found)[:20]}, and this leakmatrix reads {newest}",
        "Upgrade leakmatrix, or export the lock as a requirements file.",
    )


def require_entries(path: Path, entries: object) -> None:
    if not (entries and isinstance(entries, list) and all(isinstance(entry, dict) for entry in entries)):
        raise UsageError(f"{path}: lists no packages", "If the file was cut off, lock the project again.")


def entries_as(path: Path, entries: list[dict[str, object]], shape: type[T]) -> list[T]:
    require_entries(path, entries)
    converted = []
    for number, entry in enumerate(entries, 1):
        try:
            converted.append(msgspec.convert(entry, shape))
        except msgspec.ValidationError as error:
            where = f"{path}, entry {str(entry.get('name', number))[:80]}"
            raise UsageError(f"{where}: {error}", "If the file was cut off, lock the project again.") from error
    return converted


def checked(pin: Pin) -> Pin:
    """Its text goes into a file that an installer reads."""
    try:
        canonicalize_name(pin.name, validate=True)
        Version(pin.version or "0")
        for marker in pin.markers:
            Marker(marker)
    except (InvalidName, InvalidVersion, InvalidMarker) as error:
        raise UsageError(f"{pin.where}, entry {pin.name[:80]!r}: {str(error).splitlines()[0]}") from error
    return pin


def specifier_text(path: Path, text: object) -> str:
    try:
        return str(SpecifierSet(str(text)))
    except InvalidSpecifier as error:
        raise UsageError(f"{path}: {str(text)[:80]!r} is not a range of versions") from error
