"""What the search box looks through."""

import msgspec

from leakmatrix.analysis.overview import Overview, PackageResults
from leakmatrix.catalogue.frameworks import find_package


def search_index(overview: Overview) -> bytes:
    """A script, since a page that is opened from disk cannot fetch JSON."""
    packages = [_entry(overview, package) for package in overview.packages]
    return b"const PACKAGES = %s;\n" % msgspec.json.encode(packages)


def _entry(overview: Overview, package: PackageResults) -> dict[str, object]:
    table = find_package(package.name).table
    return {
        "name": package.name,
        "aliases": [*table.aliases, *table.same_source],
        "page": package.page,
        "releases": [
            {"version": release.version, "page": release.page, "headline": overview.statuses[release].headline}
            for release in reversed(package.releases)
        ],
    }
