"""The published leaks that could be what grows in somebody's process."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from leakmatrix.analysis.audit import PinnedReleases
from leakmatrix.analysis.overview import Overview
from leakmatrix.analysis.rates import losing
from leakmatrix.analysis.rows import Row
from leakmatrix.catalogue.names import canonical_package
from leakmatrix.verdict.judgement import Finding

MOST_FITS = 3
_ATTRIBUTE = re.compile(r"\.([A-Za-z_]\w*)")


@dataclass(frozen=True)
class FittingLeak:
    package: str
    version: str
    move_to: str | None
    row: Row  # the cell that shows it, which may be of a neighbouring release

    @property
    def sentence(self) -> str:
        kind = "leak" if self.row.proved else "growth"
        way_out = f"Move to {self.move_to}." if self.move_to else "No fix was measured."
        has = "has" if self.row.version == self.version else "probably has"
        return (
            f"{self.package} {self.version} {has} a published {kind} that may be this one: "
            f"it {losing([self.row])}. {way_out}"
        )


def fitting_leaks(installed: Mapping[str, str], finding: Finding, overview: Overview) -> list[FittingLeak]:
    """Best fit first. A leak that is merely installed does not fit."""
    releases = PinnedReleases(overview)
    leaks = (leak for name, version in installed.items() for leak in _leaks_of(name, version, releases))
    fits = {leak: fit for leak in leaks if (fit := _fit(finding, leak))}
    return [leak for leak, fit in fits.items() if fit == max(fits.values())][:MOST_FITS]


def _leaks_of(name: str, version: str, releases: PinnedReleases) -> Iterator[FittingLeak]:
    package = canonical_package(name)
    status, nearby = releases.find(package, version)
    if status:
        for leak in status.leaks:
            best = status.way_out_of(leak)
            yield FittingLeak(package, version, best.version if best else None, leak.row)
    for near in nearby:
        if near.is_probable:
            yield FittingLeak(package, version, near.fix.release.version if near.fix else None, near.row)


def _fit(finding: Finding, leak: FittingLeak) -> int:
    """How many signs agree, or 0 if one disagrees."""
    row, is_owner = leak.row, canonical_package(finding.kept_by or "") == leak.package
    if not finding.verdict.keeps_growing or row.device != "cpu" or (finding.kept_by and not is_owner):
        return 0
    if finding.evidence == row.evidence == "lost":
        shared = set(map(_short, finding.types)) & set(map(_short, row.types))
        # Blocks that are no objects are a sign too, but the weakest.
        return 1 + is_owner + len(shared) if shared or not (finding.types or row.types) else 0
    if finding.evidence == row.evidence == "held":
        # Paths start at other roots in a probe and in a program, but end alike.
        last = _ATTRIBUTE.findall(row.holder or "")[-1:]
        return (
            2 + is_owner if last and last[0] in _ATTRIBUTE.findall(finding.holder or "") else int(is_owner and not last)
        )
    return 0


def _short(type_name: str) -> str:
    return type_name.rpartition(".")[2]
