"""uv.lock. What applies is what `uv sync` installs: the project's dependencies and its dev group, with no extras."""

from collections import defaultdict
from pathlib import Path
from typing import Any, Literal

from msgspec import Struct
from packaging.markers import InvalidMarker, Marker
from packaging.utils import canonicalize_name

from leakmatrix.errors import UsageError
from leakmatrix.plan.pins.model import Pin, PinFile, bare_address
from leakmatrix.plan.pins.tables import checked, entries_as, newer_format, specifier_text

NEWEST_VERSION = 1
# The conditions on one route from the project to a package, all of which must hold.
Route = frozenset[str]
MOST_ROUTES = 64


class _Dependency(Struct):
    name: str
    version: str | None = None  # given where the lock has several of that name
    source: dict[str, Any] | None = None
    marker: str = ""
    extra: list[str] = []


class _Package(Struct, eq=False, rename="kebab"):
    name: str
    source: dict[str, Any]
    version: str | None = None
    dependencies: list[_Dependency] = []
    optional_dependencies: dict[str, list[_Dependency]] = {}
    dev_dependencies: dict[str, list[_Dependency]] = {}
    sdist: dict[str, Any] = {}
    wheels: list[dict[str, Any]] = []


def read(path: Path, table: dict[str, Any]) -> PinFile:
    if table["version"] != NEWEST_VERSION:
        raise newer_format(path, "the lock's version", table["version"], str(NEWEST_VERSION))
    packages = entries_as(path, table.get("package", []), _Package)
    manifest = table.get("manifest")
    members = manifest.get("members", ()) if isinstance(manifest, dict) else ()
    roots = [each for each in packages if each.name in members or "." in map(each.source.get, ("editable", "virtual"))]
    last = packages[-1]
    # Entries are in the order of the alphabet, so a file that was cut between two may lack the project's own.
    is_script = isinstance(manifest, dict) and "requirements" in manifest
    if not (roots or is_script) or ("registry" in last.source and not (last.sdist or last.wheels)):
        raise UsageError(f"{path}: cut off in or after the entry for {last.name[:80]}", "Run `uv lock` again.")
    routes = _routes(path, packages, roots or packages)
    return PinFile(
        path=path,
        pins=tuple(checked(_pin(path, each, routes.get(each), each in roots)) for each in packages),
        requires_python=specifier_text(path, table.get("requires-python", "")),
    )


def _routes(path: Path, packages: list[_Package], roots: list[_Package]) -> dict[_Package, set[Route]]:
    by_name: defaultdict[str, list[_Package]] = defaultdict(list)
    for package in packages:
        by_name[package.name].append(package)

    def target(owner: _Package, wanted: _Dependency) -> _Package:
        for each in by_name[wanted.name]:
            if wanted.version in (None, each.version) and wanted.source in (None, each.source):
                return each
        problem = f"{path}: {owner.name[:80]} needs {wanted.name[:80]}, which has no entry"
        raise UsageError(problem, "The file was probably cut off. Run `uv lock` again.")

    found: defaultdict[tuple[_Package, str], set[Route]] = defaultdict(set)
    pending: list[tuple[_Package, str, Route]] = [(root, "", frozenset()) for root in roots]
    for package, extra, route in pending:  # breadth first, so that the simplest routes come first
        known = found[package, extra]
        if len(known) >= MOST_ROUTES or any(other <= route for other in known):
            continue
        known.add(route)
        needs = package.optional_dependencies.get(extra, []) if extra else package.dependencies
        for need in [*needs, *package.dev_dependencies.get("dev", ())]:
            onward = route | {_marker(path, package, need.marker)} if need.marker else route
            pending += [(target(package, need), each, onward) for each in ("", *need.extra)]
    return {package: routes for (package, extra), routes in found.items() if not extra}


def _marker(path: Path, owner: _Package, text: str) -> str:
    try:
        return f"({Marker(text)})"
    except InvalidMarker as error:
        raise UsageError(f"{path}, entry {owner.name[:80]}: {text[:80]!r} is not a marker") from error


def _pin(path: Path, package: _Package, routes: set[Route] | None, is_root: bool) -> Pin:
    conditions = sorted(" and ".join(sorted(route)) for route in routes or ())
    return Pin(
        name=canonicalize_name(package.name),
        version=package.version,
        where=str(path),
        markers=tuple(conditions) if all(conditions) else (),
        is_optional=routes is None,
        origin="project" if is_root else _origin(package.source),
        index=bare_address(str(package.source.get("registry", ""))),
    )


def _origin(source: dict[str, Any]) -> Literal["index", "git", "path", "URL"]:
    return "index" if "registry" in source else "git" if "git" in source else "URL" if "url" in source else "path"
