"""What the search box looks through. It holds every answer, so that the script only has to find one."""

import msgspec
from packaging.version import Version

from leakmatrix.analysis.overview import Overview, PackageResults
from leakmatrix.analysis.release_status import PROBABLY, ReleaseStatus, suspected_standing
from leakmatrix.analysis.releases import project_of
from leakmatrix.catalogue.frameworks import find_package

MOST_SENTENCES = 3


def search_index(overview: Overview) -> bytes:
    """A script, since a page that is opened from disk cannot fetch JSON."""
    return b"const PACKAGES = %s;\n" % msgspec.json.encode(list(map(_package, overview.packages)))


def _package(package: PackageResults) -> dict[str, object]:
    table = find_package(package.name).table
    aliases = {each.version: each.aliases for each in table.releases}
    return {
        "name": package.name,
        "aliases": [*table.aliases, *table.same_source],
        "page": package.page,
        "cells": len(package.rows),
        "project": project_of(package.name),
        "releases": [
            _release(status, aliases.get(status.release.version, ())) | _gap_after(status, package)
            for status in reversed(package.statuses)
        ],
    }


def _release(status: ReleaseStatus, aliases: tuple[str, ...]) -> dict[str, object]:
    release = status.release
    return {
        "names": list(dict.fromkeys([str(release.number or release.version), release.version, *aliases])),
        "page": release.page,
        "headline": status.headline,
    }


def _gap_after(status: ReleaseStatus, package: PackageResults) -> dict[str, object]:
    """What holds for any release between this one and the next."""
    number = status.release.number
    just_after = number and Version(f"{number.base_version}.0.0.0.1")
    leaks = [leak for leak in package.leaks_near(just_after) if leak.is_probable]
    notes = [{"text": leak.sentence, "page": leak.row.page} for leak in leaks[:MOST_SENTENCES]]
    suspected = suspected_standing(leaks)
    return {"gap": {"claim": PROBABLY[suspected], "notes": notes}} if suspected else {}
