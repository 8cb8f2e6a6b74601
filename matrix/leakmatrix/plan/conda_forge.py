"""Lists a package's releases on conda-forge."""

import asyncio
import os
import re
from collections import defaultdict
from fnmatch import fnmatchcase
from typing import TYPE_CHECKING

from packaging.version import InvalidVersion, Version

from leakmatrix.errors import LeakmatrixError
from leakmatrix.locations import cache_dir
from leakmatrix.plan.listing import IndexRelease, remembered
from leakmatrix.plan.pypi import ARCHITECTURE

if TYPE_CHECKING:
    from rattler import RepoDataRecord

SUBDIR = "linux-64" if ARCHITECTURE == "x86_64" else f"linux-{ARCHITECTURE}"


def conda_releases(name: str, build_pattern: str) -> list[IndexRelease]:
    mirror = os.environ.get("CONDA_CHANNEL_ALIAS", "")
    question = ("conda", mirror, name, build_pattern, SUBDIR)
    return remembered(
        question, lambda: _index_releases(_records(name, mirror), build_pattern or "*"), list[IndexRelease]
    )


def _records(name: str, mirror: str) -> list["RepoDataRecord"]:
    import rattler
    from rattler import exceptions

    channel = rattler.Channel("conda-forge", rattler.ChannelConfig(mirror.rstrip("/") + "/") if mirror else None)
    gateway = rattler.Gateway(
        cache_dir=cache_dir() / "listings" / "conda", client=rattler.Client.authenticated_client()
    )
    subdirs = [rattler.Subdir(SUBDIR), rattler.Subdir("noarch")]
    try:
        found = asyncio.run(gateway.query([channel], subdirs, [name], recursive=False))
    except (exceptions.GatewayError, exceptions.FetchRepoDataError):
        # The error's own text has the address in it, and with it any token.
        advice = "Check the network, proxy and certificate settings."
        raise LeakmatrixError(f"cannot list the releases of {name} on conda-forge", advice) from None
    return [record for records in found for record in records]


def _index_releases(records: list["RepoDataRecord"], build_pattern: str) -> list[IndexRelease]:
    releases: defaultdict[Version, list[RepoDataRecord]] = defaultdict(list)
    for record in records:
        if fnmatchcase(str(record.build), build_pattern):
            try:
                releases[Version(str(record.version))].append(record)
            except InvalidVersion:
                continue
    return [
        IndexRelease(
            version=str(version),
            date=min((record.timestamp.date() for record in builds if record.timestamp), default=None),
            tags=tuple(sorted(set(map(_tag, builds)))),
        )
        for version, builds in sorted(releases.items())
    ]


def _tag(record: "RepoDataRecord") -> str:
    python = re.search(r"py([23]\d+)", str(record.build))
    return f"cp{python[1]}-none" if python else "py3-none"
