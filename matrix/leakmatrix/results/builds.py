"""Whose build of a release a cell measured."""

from collections.abc import Mapping

from leakmatrix.catalogue.model import BUILD_NAMES
from leakmatrix.results.model import Cell


def build_of_cell(cell: Cell) -> str:
    """Cells of older releases do not say, but their list of packages does. Empty if nothing was installed."""
    return cell.build or installed_build(cell.package, cell.version, cell.environment.packages)


def installed_build(package: str, version: str, packages: Mapping[str, str]) -> str:
    if packages.get(package) == version:
        return "extra index" if "+" in version else BUILD_NAMES["pypi"]
    # conda-forge may have it under another name, as torch is pytorch.
    on_conda = any(package in name and found.startswith(f"{version}=") for name, found in packages.items())
    return BUILD_NAMES["conda"] if on_conda else ""
