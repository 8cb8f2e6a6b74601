"""A project's own matrix, from leakmatrix.toml or from [tool.leakmatrix] in pyproject.toml."""

import os
from pathlib import Path

from msgspec import Struct, field, structs

from leakmatrix.catalogue.specs import Device, Handling, Index
from leakmatrix.catalogue.tables import Seconds, convert, read_toml
from leakmatrix.plan.cells import Request


class _Settings(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    targets: tuple[str, ...] = ()
    probes: tuple[str, ...] = ()
    devices: tuple[Device, ...] = ()
    pythons: tuple[str, ...] = ()
    images: tuple[str, ...] = ()
    requirements: tuple[str, ...] = field(default=(), name="with")
    env: dict[str, str] = {}
    source: Index | None = None
    pre: bool = False
    budget: Seconds | None = None
    allow: tuple[str, ...] = ()


def with_project_settings(request: Request, folder: Path) -> Request:
    """The command line wins, key by key. `--full` is the catalogue's matrix, so it takes nothing from the project."""
    from leakmatrix.catalogue.requirements import overridden  # slow to import, and `check` has no use for it

    if request.full:
        return request
    settings = _read(folder)
    names_a_place = bool(request.pythons or request.images or request.class_path)
    return structs.replace(
        request,
        targets=request.targets or _anchored(settings.targets, folder),
        probes=request.probes or _anchored(settings.probes, folder),
        devices=request.devices or settings.devices,
        pythons=request.pythons if names_a_place else _anchored(settings.pythons, folder),
        images=request.images if names_a_place else settings.images,
        requirements=overridden(settings.requirements, request.requirements),
        variables=tuple((settings.env | dict(request.variables)).items()),
        source=request.source or settings.source,
        prereleases=request.prereleases or settings.pre,
        budget=settings.budget if request.budget is None else request.budget,
        handling=with_project_allow(request.handling, folder),
    )


def with_project_allow(handling: Handling, folder: Path) -> Handling:
    """A holder that the project accepts is accepted by every command, also by those that ignore its matrix."""
    return structs.replace(handling, allow=tuple(dict.fromkeys((*_read(folder).allow, *handling.allow))))


def _read(folder: Path) -> _Settings:
    own, shared = folder / "leakmatrix.toml", folder / "pyproject.toml"
    if own.exists():
        return convert(read_toml(own), _Settings, str(own))
    tools = read_toml(shared).get("tool") if shared.exists() else None
    table = tools.get("leakmatrix", {}) if isinstance(tools, dict) else {}
    return convert(table, _Settings, f"{shared}, [tool.leakmatrix]")


def _anchored(values: tuple[str, ...], folder: Path) -> tuple[str, ...]:
    """A file is named from the project's folder."""
    return tuple(str(folder / value) if os.path.isfile(folder / value) else value for value in values)
