"""From targets to releases. An index is asked only for what the catalogue cannot answer."""

import os
import zipfile
from dataclasses import replace
from pathlib import Path

from msgspec import structs
from packaging.utils import InvalidWheelFilename, parse_wheel_filename
from packaging.version import InvalidVersion, Version

from matrix.catalogue.frameworks import (
    Entry,
    Framework,
    Package,
    PackageTable,
    ReleaseTable,
    catalogue_packages,
    find_package,
)
from matrix.catalogue.model import Device
from matrix.catalogue.names import nearest_releases, unknown_release
from matrix.catalogue.rules import build_of
from matrix.catalogue.spelling import did_you_mean
from matrix.catalogue.targets import Target
from matrix.errors import UsageError
from matrix.plan.conda_forge import conda_releases
from matrix.plan.listing import IndexRelease
from matrix.plan.pypi import pypi_releases, tags_for_this_platform


class Indexes:
    """Holds the listings that one plan has asked for."""

    def __init__(self) -> None:
        self._listings: dict[tuple[str, str, str], dict[Version, IndexRelease]] = {}
        self._entries: dict[str, dict[Version, Entry]] = {}

    def releases(self, target: Target, prereleases: bool) -> list[Entry]:
        if target.exact and target.listed:
            return target.listed
        known = self._all_releases(target.package)
        if target.exact:
            return [known.get(target.exact) or self._unbuilt(target.package, target.exact)]
        matching = [entry for entry in known.values() if entry in target]
        asked = prereleases or bool(target.versions.prereleases)
        if found := [entry for entry in matching if asked or not entry.version.is_prerelease]:
            return found
        if matching:
            raise UsageError(f"only pre-releases match {target.text!r}", "Add --pre to include them.")
        bound = min((each.version.removesuffix(".*") for each in target.versions), default="")
        advice = nearest_releases(target.package, bound, (entry.release for entry in known.values()))
        raise UsageError(f"no release of {target.package.name} matches {target.text!r}", advice)

    def index_release(self, entry: Entry, device: Device) -> IndexRelease:
        """The builds of this release for this device; it has none if the index lacks it."""
        if entry.wheel:
            return IndexRelease(
                version=entry.row.version, tags=tags_for_this_platform(parse_wheel_filename(entry.wheel.name)[3])
            )
        package, build = entry.package, build_of(entry, device)
        if package.table.source == "conda":
            index_releases, version = self._conda(package, build.conda_build), entry.version
        else:
            index_releases = self._listing("pypi", build.distribution or package.name)
            version = Version(build.distribution_version) if build.distribution_version else entry.version
        return index_releases.get(version) or IndexRelease(version=entry.row.version)

    def _all_releases(self, package: Package) -> dict[Version, Entry]:
        if package.name not in self._entries:
            entries = {entry.version: entry for entry in package.entries}
            for version, index_release in self._published(package).items():
                listed = entries.get(version)
                if not listed:
                    entries[version] = Entry(
                        package,
                        ReleaseTable(
                            version=index_release.version, date=index_release.date, yanked=index_release.yanked
                        ),
                    )
                elif index_release.yanked:
                    entries[version] = replace(listed, row=structs.replace(listed.row, yanked=True))
            if not entries:
                advice = did_you_mean(package.name, catalogue_packages(), "Check its spelling.")
                raise UsageError(f"the package index has no package named {package.name!r}", advice)
            self._entries[package.name] = entries
        return self._entries[package.name]

    def _published(self, package: Package) -> dict[Version, IndexRelease]:
        if package.table.source == "conda":
            return self._conda(package, build_of(package.entries[-1]).conda_build if package.entries else "")
        return self._listing("pypi", package.name) if package.table.source == "pypi" else {}

    def _unbuilt(self, package: Package, version: Version) -> Entry:
        """A release that its makers published, but conda-forge did not build, is no typing mistake."""
        if package.table.source == "conda" and (index_release := self._listing("pypi", package.name).get(version)):
            return Entry(package, ReleaseTable(version=index_release.version, date=index_release.date))
        raise unknown_release(package, str(version), (entry.release for entry in self._all_releases(package).values()))

    def _conda(self, package: Package, build_pattern: str) -> dict[Version, IndexRelease]:
        return self._listing("conda", package.table.conda_name or package.name, build_pattern)

    def _listing(self, source: str, name: str, build_pattern: str = "") -> dict[Version, IndexRelease]:
        key = source, name, build_pattern
        if key not in self._listings:
            index_releases = conda_releases(name, build_pattern) if source == "conda" else pypi_releases(name)
            self._listings[key] = {Version(index_release.version): index_release for index_release in index_releases}
        return self._listings[key]


def is_wheel(target: str) -> bool:
    return target.strip().lower().endswith(".whl")


def wheel_entry(target: str) -> Entry:
    path = Path(os.path.abspath(os.path.expanduser(target.strip())))
    if not os.path.isfile(path):
        raise UsageError(f"{target}: no such file")
    try:
        name, version, _, _ = parse_wheel_filename(path.name)
    except (InvalidWheelFilename, InvalidVersion) as error:
        advice = "Keep the name that it was built with, such as demo-1.0-py3-none-any.whl."
        raise UsageError(f"{target}: not the name of a wheel", advice) from error
    if not zipfile.is_zipfile(path):
        raise UsageError(f"{target}: not a whole wheel", "Build or download it again.")
    package = find_package(name)
    if package.name != name:  # an alias, but a wheel is what it says
        package = Package(name, "", Framework(), PackageTable())
    elif package.table.source != "pypi":  # the rules describe another maker's builds
        package = Package(name, package.framework_name, Framework(), PackageTable())
    return Entry(package, ReleaseTable(version=str(version)), wheel=path)
