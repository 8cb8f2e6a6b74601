"""The dependencies in a [tool.poetry] table. Poetry's own library reads their constraints and conditions."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from msgspec import Struct

from leakmatrix.errors import UsageError

if TYPE_CHECKING:
    from poetry.core.packages.dependency import Dependency

Table = dict[str, str | dict[str, Any] | list[dict[str, Any]]]
# The other keys say where it comes from, and the library would go and look.
_CONDITIONS = ("version", "python", "platform", "markers", "extras", "optional")


class _Group(Struct):
    dependencies: Table = {}


class PoetryProject(Struct, rename="kebab"):
    dependencies: Table = {}
    dev_dependencies: Table = {}
    group: dict[str, _Group] = {}
    extras: dict[str, list[str]] = {}

    def needs(self, path: Path) -> list["Dependency"]:
        """Of every group."""
        tables = (self.dependencies, self.dev_dependencies, *(each.dependencies for each in self.group.values()))
        return [need for table in tables for need in dependencies(path, table)]


def dependencies(path: Path, table: Table) -> Iterator["Dependency"]:
    from poetry.core.factory import Factory

    for name, written in table.items():
        listed = [{"version": written}] if isinstance(written, str) else written
        for need in listed if isinstance(listed, list) else [listed]:
            try:
                yield Factory.create_dependency(
                    name, {"version": "*"} | {key: need[key] for key in _CONDITIONS if key in need}
                )
            except (ValueError, TypeError, AttributeError) as error:
                raise UsageError(f"{path}: the constraint on {name[:80]} is not one of Poetry's") from error


def specifier_of(need: "Dependency") -> str:
    """Alternatives have no PEP 440 form, and are left open."""
    text = need.base_pep_508_name.partition(" (")[2].removesuffix(")")
    return "" if "|" in str(need.constraint) else text


def python_specifier(path: Path, constraint: str) -> str:
    return "" if constraint == "*" else specifier_of(*dependencies(path, {"python": constraint}))
