"""pyproject.toml: every dependency that it declares, the optional ones included."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct, field
from packaging.utils import canonicalize_name

from leakmatrix.errors import UsageError
from leakmatrix.plan.pins import requirements_txt
from leakmatrix.plan.pins.pin_file import Pin, PinFile
from leakmatrix.plan.pins.poetry_project import PoetryProject, specifier_of
from leakmatrix.plan.pins.tables import specifier_text

KEYS = {"project", "dependency-groups", "tool", "build-system"}


class _Project(Struct, rename="kebab"):
    dependencies: list[str] = []
    optional_dependencies: dict[str, list[str]] = {}
    dynamic: list[str] = []
    requires_python: str = ""


class _Uv(Struct, rename="kebab"):
    dev_dependencies: list[str] = []
    override_dependencies: list[str] = []
    sources: dict[str, dict[str, Any] | list[dict[str, Any]]] = {}


class _Tools(Struct):
    poetry: PoetryProject = field(default_factory=PoetryProject)
    uv: _Uv = field(default_factory=_Uv)


class _File(Struct, rename="kebab"):
    project: _Project = field(default_factory=_Project)
    dependency_groups: dict[str, list[str | dict[str, str]]] = {}  # a table includes another group
    tool: _Tools = field(default_factory=_Tools)


def read(path: Path, table: dict[str, Any], text: str) -> PinFile:
    try:
        file = msgspec.convert(table, _File)
    except msgspec.ValidationError as error:
        raise UsageError(f"{path}: {error}") from error
    project, poetry, uv = file.project, file.tool.poetry, file.tool.uv
    elsewhere = "Give the requirements or lock file that lists them, or --python PATH."
    if "dependencies" in project.dynamic and not poetry.dependencies:
        raise UsageError(f"{path}: its dependencies are dynamic, so it does not list them", elsewhere)
    lines = [*project.dependencies, *chain(*project.optional_dependencies.values())]
    lines += [line for line in chain(*file.dependency_groups.values(), uv.dev_dependencies) if isinstance(line, str)]
    pins = list(requirements_txt.read_list(path, lines).pins)
    for need in poetry.needs(path):
        marker = "" if need.marker.is_any() else f"; {need.marker}"
        pins += requirements_txt.read_list(path, [f"{need.name}{specifier_of(need)}{marker}"]).pins
    if not pins and "project" not in table:
        raise UsageError(f"{path}: declares no dependencies", elsewhere)
    return PinFile(
        path=path,
        pins=tuple(_as_uv_installs(path, pins, uv)),
        requires_python=specifier_text(path, project.requires_python),
    )


def _as_uv_installs(path: Path, pins: list[Pin], uv: _Uv) -> Iterator[Pin]:
    overrides = requirements_txt.read_list(path, uv.override_dependencies).pins
    overridden = {pin.name for pin in overrides}
    checkouts = {
        canonicalize_name(name)
        for name, sources in uv.sources.items()
        if not all("index" in source for source in _as_list(sources))
    }
    for pin in (*(pin for pin in pins if pin.name not in overridden), *overrides):
        yield replace(pin, version=None, specifier="", origin="path") if pin.name in checkouts else pin


def _as_list(tables: dict[str, Any] | list[dict[str, Any]]) -> list[dict[str, Any]]:
    return tables if isinstance(tables, list) else [tables]
