"""Names and versions as people type them."""

import bisect
import re
from collections.abc import Iterable, Sequence

from packaging.version import InvalidVersion, Version

from leakmatrix.catalogue.frameworks import Entry, Package, find_package
from leakmatrix.catalogue.rules import build_of
from leakmatrix.catalogue.specs import Release
from leakmatrix.catalogue.spelling import fold, nearest
from leakmatrix.errors import UsageError

NEIGHBOURS = 2


def canonical_package(name: str) -> str:
    """`MXNet_MKL` is mxnet-mkl, and `pytorch` is torch."""
    return find_package(name).name


def parse_version(package: Package, typed: str) -> Version | None:
    """Where it sorts among the package's releases: `v1.3.1`, `2019_R2` and `2018.5.445` all have a place."""
    text = re.sub(r"(?i)^v?(\d{4})[\s_.-]*r(?=\d)", r"\1.", typed.strip())
    for entry in package.entries:
        if {fold(typed), fold(text).removeprefix("v")} & set(map(fold, (entry.row.version, *entry.row.aliases))):
            return entry.version
    try:
        return Version(text)
    except ValueError:
        return None


def find_release(package: str, typed_version: str, releases: Sequence[Release]) -> Release:
    owner = find_package(package)
    own = {version: release for release in releases if release.package == owner.name and (version := _order(release))}
    wanted = parse_version(owner, typed_version)
    for version in (wanted, Version(wanted.public)) if wanted else ():
        if version in own:
            return own[version]
    raise unknown_release(owner, typed_version, own.values())


def unknown_release(package: Package, typed: str, releases: Iterable[Release]) -> UsageError:
    return UsageError(f"{package.name} has no release {typed.strip()!r}", nearest_releases(package, typed, releases))


def nearest_releases(package: Package, typed: str, releases: Iterable[Release]) -> str:
    """Advice that names the releases on either side."""
    known = {version: release.version for release in releases if (version := _order(release))}
    versions = sorted(version for version in known if not version.is_prerelease) or sorted(known)
    names = [known[version] for version in versions]
    if wanted := parse_version(package, typed):
        place = bisect.bisect(versions, wanted)
        names = names[max(place - NEIGHBOURS, 0) : place + NEIGHBOURS]
    else:
        names = nearest(typed, names) or names[-2 * NEIGHBOURS :]
    return f"The nearest are {', '.join(names)}." if names else ""


def requirement_pin(release: Release) -> tuple[str, str]:
    """The distribution and version that a requirements file would name for this release."""
    package = find_package(release.package)
    row = next((entry.row for entry in package.entries if entry.row.version == release.version), None)
    if row is None or package.table.source != "pypi":
        return package.name, release.order or release.version
    build = build_of(Entry(package, row))
    return build.distribution or package.name, build.distribution_version or row.order or row.version


def _order(release: Release) -> Version | None:
    try:
        return Version(release.order or release.version)
    except InvalidVersion:
        return None
