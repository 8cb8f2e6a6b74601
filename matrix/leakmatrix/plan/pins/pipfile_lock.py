"""Pipfile.lock. What applies is what `pipenv sync --dev` installs."""

import os
from dataclasses import replace
from pathlib import Path

import msgspec
from msgspec import Struct, field
from packaging.utils import canonicalize_name

from leakmatrix.errors import UsageError
from leakmatrix.plan.index_address import bare_address
from leakmatrix.plan.pins.pin_file import Pin, PinFile
from leakmatrix.plan.pins.tables import checked


class _Entry(Struct):
    version: str = ""
    markers: str = ""
    index: str = ""
    git: str = ""
    path: str = ""
    file: str = ""


class _Source(Struct):
    name: str
    url: str


class _Meta(Struct):
    requires: dict[str, str] = {}
    sources: list[_Source] = []


class _File(Struct):
    meta: _Meta = field(name="_meta")
    default: dict[str, _Entry]
    develop: dict[str, _Entry] = {}


def read(path: Path, text: str) -> PinFile:
    try:
        file = msgspec.json.decode(text, type=_File)
    except (msgspec.DecodeError, RecursionError) as error:
        raise UsageError(f"{path}: JSON, but not a whole Pipfile.lock: {error}", "Run `pipenv lock` again.") from error
    indexes = {source.name: bare_address(source.url) for source in file.meta.sources}
    requires, entries = file.meta.requires, file.develop | file.default
    python = requires.get("python_full_version") or requires.get("python_version", "")
    return PinFile(
        path=path,
        pins=tuple(checked(_pin(path, name, entry, indexes.get(entry.index, ""))) for name, entry in entries.items()),
        python=python if "." in python else "",
    )


def _pin(path: Path, name: str, entry: _Entry, index: str) -> Pin:
    pin = Pin(
        name=canonicalize_name(name),
        version=entry.version.lstrip("=") or None,
        where=str(path),
        markers=(entry.markers,) if entry.markers else (),
    )
    if (place := entry.path or entry.file) and "://" not in place and not place.endswith((".whl", ".gz", ".zip")):
        return replace(pin, origin="project", folder=os.path.normpath(place))
    return replace(
        pin, origin="git" if entry.git else "URL" if "://" in place else "path" if place else "index", index=index
    )
