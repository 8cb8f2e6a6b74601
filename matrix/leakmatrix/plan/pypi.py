"""Lists a package's releases on the configured Python indexes."""

import platform
import re
from collections import defaultdict
from collections.abc import Iterable
from typing import TYPE_CHECKING

from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.tags import Tag
from packaging.utils import InvalidWheelFilename, canonicalize_version, parse_wheel_filename
from packaging.version import InvalidVersion, Version

from leakmatrix.errors import LeakmatrixError
from leakmatrix.plan.index_address import configured_index, extra_indexes
from leakmatrix.plan.listing import IndexRelease, remembered

if TYPE_CHECKING:
    from pypi_simple import DistributionPackage

ARCHITECTURE = {"arm64": "aarch64", "amd64": "x86_64"}.get(platform.machine().lower(), platform.machine())
TIMEOUT_SECONDS = 30
RETRIES = 2
_THIS_PLATFORM = re.compile(rf"any|(many)?linux[\d_]*_{re.escape(ARCHITECTURE)}")


def pypi_releases(name: str) -> list[IndexRelease]:
    """On every configured index. Empty if none has such a package."""
    question = ("pypi", *extra_indexes(), configured_index() or "", name, ARCHITECTURE)
    return remembered(question, lambda: _index_releases(offered_files(name)), list[IndexRelease])


def offered_files(name: str) -> list["DistributionPackage"]:
    """The extra indexes come first, as they do for the installer."""
    return [file for address in (*extra_indexes(), configured_index()) for file in _files(name, address)]


def has_file(name: str, hashes: frozenset[str]) -> bool:
    """Whether the index, or an extra one, has this very file."""
    return any(not hashes.isdisjoint(file.digests.values()) for file in offered_files(name))


def source_distribution(name: str, version: str) -> "DistributionPackage | None":
    files = (file for file in offered_files(name) if file.package_type == "sdist")
    return next(
        (file for file in files if canonicalize_version(file.version or "") == canonicalize_version(version)), None
    )


def tags_for_this_platform(tags: Iterable[Tag]) -> tuple[str, ...]:
    return tuple(sorted({f"{tag.interpreter}-{tag.abi}" for tag in tags if _THIS_PLATFORM.fullmatch(tag.platform)}))


def _files(name: str, address: str | None) -> list["DistributionPackage"]:
    import pypi_simple
    import requests
    from requests.adapters import HTTPAdapter, Retry

    retry = Retry(total=RETRIES, backoff_factor=0.5, status_forcelist=(429, 502, 503, 504), raise_on_status=False)
    try:
        with pypi_simple.PyPISimple(address or pypi_simple.PYPI_SIMPLE_ENDPOINT) as client:
            for scheme in ("http://", "https://"):
                client.s.mount(scheme, HTTPAdapter(max_retries=retry))
            return client.get_project_page(name, timeout=TIMEOUT_SECONDS).packages
    except pypi_simple.NoSuchProjectError:
        return []
    except (OSError, ValueError, pypi_simple.UnsupportedRepoVersionError) as error:
        # The error's own text has the address in it, and with it any password.
        response = error.response if isinstance(error, requests.HTTPError) else None
        # A bucket that serves as an extra index, as PyTorch's does, answers so for a package that it lacks.
        if response is not None and response.status_code == requests.codes.forbidden and address != configured_index():
            return []
        cause = type(error).__name__ if response is None else f"HTTP status {response.status_code}"
        raise LeakmatrixError(
            f"cannot list the releases of {name} on the package index ({cause})",
            "Check the network, and the index, proxy and certificates that pip or uv is set to use.",
        ) from None


def _index_releases(files: Iterable["DistributionPackage"]) -> list[IndexRelease]:
    releases: defaultdict[Version, list[DistributionPackage]] = defaultdict(list)
    for file in files:
        try:
            releases[Version(file.version or "")].append(file)
        except InvalidVersion:
            continue  # no installer can ask for it
    return [_index_release(version, releases[version]) for version in sorted(releases)]


def _index_release(version: Version, files: list["DistributionPackage"]) -> IndexRelease:
    return IndexRelease(
        version=str(version),
        date=min((file.upload_time.date() for file in files if file.upload_time), default=None),
        yanked=all(file.is_yanked for file in files),
        requires_python=next(filter(None, (_valid(file.requires_python or "") for file in files)), ""),
        has_source=any(file.package_type == "sdist" for file in files),
        tags=tags_for_this_platform(tag for file in files if file.package_type == "wheel" for tag in _tags(file)),
    )


def _tags(file: "DistributionPackage") -> frozenset[Tag]:
    try:
        return parse_wheel_filename(file.filename)[3]
    except (InvalidWheelFilename, InvalidVersion):
        return frozenset()


def _valid(requires_python: str) -> str:
    """Old uploads have malformed ones, which installers ignore."""
    try:
        return str(SpecifierSet(requires_python))
    except InvalidSpecifier:
        return ""
