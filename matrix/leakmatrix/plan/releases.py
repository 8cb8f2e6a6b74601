"""From targets to releases. An index is asked only for what the catalogue cannot answer."""

import os
import zipfile
from dataclasses import replace
from pathlib import Path

from msgspec import structs
from packaging.utils import InvalidWheelFilename, parse_wheel_filename
from packaging.version import InvalidVersion, Version

from leakmatrix.catalogue.frameworks import (
    FREE_THREADED_CPYTHON,
    INTERPRETERS,
    Entry,
    Framework,
    Package,
    PackageTable,
    ReleaseTable,
    built_by,
    catalogue_packages,
    find_package,
)
from leakmatrix.catalogue.names import nearest_releases, unknown_release
from leakmatrix.catalogue.rules import build_of
from leakmatrix.catalogue.specs import Device, Index
from leakmatrix.catalogue.spelling import did_you_mean
from leakmatrix.catalogue.targets import Target
from leakmatrix.errors import UsageError
from leakmatrix.plan.conda_forge import conda_releases
from leakmatrix.plan.cpython import cpython_releases
from leakmatrix.plan.listing import IndexRelease
from leakmatrix.plan.pypi import pypi_releases, tags_for_this_platform


class Indexes:
    """Holds the listings that one plan has asked for."""

    def __init__(self, source: Index | None = None) -> None:
        """With no `source`, each package comes from its usual index, or from PyPI where conda-forge has no build."""
        self.source = source
        self._listings: dict[tuple[str, str, str], dict[Version, IndexRelease]] = {}
        self._entries: dict[Package, dict[Version, Entry]] = {}

    def releases(self, target: Target, prereleases: bool) -> list[Entry]:
        if target.exact and target.exact.local and not target.listed:
            return [self._local_build(target.package, target.exact)]
        if self.source:
            return self._releases(replace(target, package=built_by(target.package, self.source)), prereleases)
        # A range stays with one index, so that no boundary is a change of build.
        may_lack = self._can_fall_back(target.package) and not target.listed
        if may_lack and not any(entry in target for entry in self._all_releases(target.package).values()):
            target = replace(target, package=built_by(target.package, "pypi"))
        return self._releases(target, prereleases)

    def from_source(self, entry: Entry) -> Entry:
        """A release of the catalogue, as the index that was asked for has it."""
        if not (entry.listed and self.source) or entry.package.table.source in (self.source, "maven"):
            return entry
        return self._as_built_by(entry, self.source)

    def fallback(self, entry: Entry) -> Entry | None:
        """PyPI's build of a release that conda-forge has, but not for some Python."""
        return self._as_built_by(entry, "pypi") if self._can_fall_back(entry.package) else None

    def _can_fall_back(self, package: Package) -> bool:
        return not self.source and package.table.source == "conda" and package not in INTERPRETERS

    def _as_built_by(self, entry: Entry, source: Index) -> Entry:
        package = built_by(entry.package, source)
        published = self._published(package).get(entry.version)
        row = ReleaseTable(version=entry.row.version, order=entry.row.order, date=published.date if published else None)
        return Entry(package, row)

    def _local_build(self, package: Package, version: Version) -> Entry:
        """PyPI takes no version like 2.2.2+cpu, so it comes from an extra index."""
        if self.source == "conda":
            raise UsageError(f"conda-forge has no builds like {version}", "Leave out --source conda.")
        listing = self._listing("pypi", package.name)
        if version not in listing:
            others = ", ".join(str(each) for each in listing if each.public == version.public)
            advice = "Name the index that has it in PIP_EXTRA_INDEX_URL or UV_INDEX."
            raise UsageError(f"no index has {package.name} {version}", advice + f" They have {others}." * bool(others))
        dated = listing.get(Version(version.public), listing[version])
        return Entry(built_by(package, "pypi"), ReleaseTable(version=str(version), date=dated.date))

    def _releases(self, target: Target, prereleases: bool) -> list[Entry]:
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
        if package not in self._entries:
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
                where = "conda-forge" if package.table.source == "conda" else "the package index"
                raise UsageError(f"{where} has no package named {package.name!r}", advice)
            self._entries[package] = entries
        return self._entries[package]

    def _published(self, package: Package) -> dict[Version, IndexRelease]:
        if package in INTERPRETERS:
            return {Version(each.version): each for each in cpython_releases(package is FREE_THREADED_CPYTHON)}
        if package.table.source == "conda":
            return self._conda(package, build_of(package.entries[-1]).conda_build if package.entries else "")
        listed = self._listing("pypi", package.name) if package.table.source == "pypi" else {}
        return {version: each for version, each in listed.items() if not version.local}  # +cpu is asked for by name

    def _unbuilt(self, package: Package, version: Version) -> Entry:
        """A release that its makers published, but conda-forge did not build, is no typing mistake."""
        on_conda = package.table.source == "conda" and package not in INTERPRETERS
        if on_conda and (index_release := self._listing("pypi", package.name).get(version)):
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
        raise UsageError(f"{target}: the wheel is truncated or is not a zip file", "Build or download it again.")
    package = find_package(name)
    if package.name != name:  # an alias, but a wheel is what it says
        package = Package(name, "", Framework(), PackageTable())
    elif package.table.source != "pypi":  # the rules describe another maker's builds
        package = Package(name, package.framework_name, Framework(), PackageTable())
    return Entry(package, ReleaseTable(version=str(version)), wheel=path)
