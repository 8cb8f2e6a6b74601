"""The catalogue as `leakmatrix list` shows it."""

from collections.abc import Sequence

from msgspec import Struct

from leakmatrix.catalogue.coverage import probes_of
from leakmatrix.catalogue.frameworks import Entry
from leakmatrix.catalogue.recipes import named_packages
from leakmatrix.catalogue.rules import build_of


class ListedRelease(Struct, frozen=True, kw_only=True):
    version: str
    python: str
    community: str
    archive: str
    unavailable: str


class ListedProbe(Struct, frozen=True, kw_only=True):
    name: str
    summary: str
    applies_to: tuple[str, ...]
    upstream: tuple[str, ...]
    file: str


class ListedPackage(Struct, frozen=True, kw_only=True):
    package: str
    framework: str
    releases: list[ListedRelease]
    probes: list[ListedProbe]


def overview(names: Sequence[str]) -> list[ListedPackage]:
    return [
        ListedPackage(
            package=package.name,
            framework=package.framework_name,
            releases=[_release(entry) for entry in package.entries],
            probes=[
                ListedProbe(
                    name=probe.name,
                    summary=probe.summary,
                    applies_to=probe.applies_to,
                    upstream=probe.upstream,
                    file=str(probe.path),
                )
                for probe in probes_of(package)
            ],
        )
        for package in named_packages(names)
    ]


def _release(entry: Entry) -> ListedRelease:
    build = build_of(entry)
    return ListedRelease(
        version=entry.row.version,
        python=build.python,
        community=build.community,
        archive=build.archive,
        unavailable=build.unavailable,
    )
