"""Pinned releases, looked up in results."""

from collections.abc import Iterable
from functools import lru_cache
from typing import Literal

from msgspec import Struct

from leakmatrix.analysis.nearby_leaks import NearbyLeak
from leakmatrix.analysis.overview import Overview
from leakmatrix.analysis.release_status import PROBABLY, Leak, ReleaseStatus, Standing, suspected_standing
from leakmatrix.analysis.releases import MeasuredRelease, VersionKey, version_key
from leakmatrix.analysis.rows import Record, grouped
from leakmatrix.catalogue import specs
from leakmatrix.catalogue.frameworks import catalogue_packages
from leakmatrix.catalogue.names import canonical_package, requirement_pin
from leakmatrix.catalogue.rules import specifier
from leakmatrix.plan.pins.pin_file import Pin
from leakmatrix.text import listing, one_line

MOST_RELEASES = 8


class AuditedLeak(Struct, frozen=True, kw_only=True):
    sentence: str
    nearest_earlier: str | None  # measured without the leak, and not yanked
    nearest_later: str | None
    cell: Record


class Audited(Struct, frozen=True, kw_only=True):
    package: str
    version: str | None
    status: Literal["leak", "no_leak_seen", "untested"]
    summary: str = ""  # empty where the results hold nothing of the package
    move_to: str | None = None
    leaks: tuple[AuditedLeak, ...] = ()
    notes: tuple[str, ...] = ()
    builds: tuple[str, ...] = ()  # whose builds were measured, such as "conda-forge"
    probes: int = 0  # how many have an answer for this release
    probably_leaks: bool = False  # a probe has none, but leaks on the releases before and after
    standing: Standing = Standing.NO_ANSWER  # finer than `status`, which says `leak` of unproved growth too

    @property
    def name(self) -> str:
        return f"{self.package} {self.version or ''}".rstrip()


class PinnedReleases:
    """The measured releases, by the distributions and versions that a pin would name."""

    def __init__(self, overview: Overview) -> None:
        self._packages = {canonical_package(package.name): package for package in overview.packages}
        statuses = (status for package in overview.packages for status in package.statuses)
        self._known = grouped(statuses, lambda status: canonical_package(_pin_of(status.release)[0]))
        self._stand_ins = {
            other: name for name, each in catalogue_packages().items() for other in each.table.same_source
        }

    def of(self, name: str) -> list[ReleaseStatus]:
        return self._known.get(self._measured_as(name), [])

    def find(self, name: str, version: str) -> tuple[ReleaseStatus | None, list[NearbyLeak]]:
        """Local parts such as +cpu name a build, not a release. The very same build is preferred, and then a leak."""
        wanted = _public(version)
        matches = [one for one in self.of(name) if _public(_pin_of(one.release)[1]) == wanted]
        if matches:
            status = min(matches, key=lambda one: (not one.answered, one.release.version != version, not one.leaks))
            return status, status.nearby
        package = self._packages.get(self._measured_as(name))
        return None, package.leaks_near(wanted[1]) if package and not wanted[0] else []

    def _measured_as(self, name: str) -> str:
        return name if name in self._known else self._stand_ins.get(name, name)


def audit(pins: Iterable[Pin], overview: Overview) -> list[Audited]:
    releases, audited = PinnedReleases(overview), []
    for package, same in grouped(pins, lambda pin: one_line(canonical_package(pin.name))).items():
        # A constraints file pins what a requirements file only names.
        versions = dict.fromkeys(one_line(pin.version) for pin in same if pin.version)
        audited += [_look_up(package, version, releases) for version in versions]
        if not versions:
            audited.append(_look_up_range(package, [pin.specifier for pin in same], releases.of(package)))
    return audited


def _look_up(package: str, version: str, releases: PinnedReleases) -> Audited:
    status, nearby = releases.find(package, version)
    suspected = suspected_standing(nearby)
    notes = [leak.sentence for leak in nearby]
    if status:
        others = status.refusals + status.false_alarms + [each for each in status.blameless if not each[0].on_purpose]
        notes += [sentence for row, sentence in others if row is not status.leading_pile]
        notes += [f"Reported upstream: {status.release.reported}"] * bool(status.release.reported)
    if not (status and status.answered):
        but = f", but {PROBABLY[suspected]}" if suspected else ""
        return Audited(
            package=package,
            version=version,
            status="untested",
            summary=f"{package} {version} is untested{but}." if releases.of(package) else "",
            notes=tuple(notes),
            probably_leaks=bool(suspected),
            standing=suspected or Standing.NO_ANSWER,
        )
    parts = (
        "" if status.release.name == f"{package} {version}" else f"{package} {version}:",
        status.headline,
        status.advice,
        "" if status.builds == [specs.BUILD_NAMES["pypi"]] else status.build,
    )
    return Audited(
        package=package,
        version=version,
        status="leak" if status.leaks else "no_leak_seen",
        summary=" ".join(filter(None, parts)),
        move_to=status.move_to.release.version if status.move_to else None,
        leaks=tuple(map(_audited_leak, status.leaks)),
        notes=tuple(notes),
        builds=tuple(sorted({row.build for row in status.answers} - {""})),
        probes=status.answered,
        probably_leaks=bool(suspected),
        standing=status.standing,
    )


def _look_up_range(package: str, ranges: list[str], measured: list[ReleaseStatus]) -> Audited:
    """The entries may be for different extras or platforms, so a release that any of them allows is allowed."""
    allowed = [specifier(text) for text in ranges if text] or [specifier("")]
    leaking = [
        _pin_of(one.release)[1]
        for one in measured
        if one.leaks and any(_public(_pin_of(one.release)[1])[1] in each for each in allowed)
    ]
    return Audited(
        package=package,
        version=None,
        status="untested",
        summary=f"{package} is not pinned to one release, so it is untested." if measured else "",
        notes=(f"It allows releases known to keep growing: {listing(leaking[::-1], MOST_RELEASES)}.",)
        if leaking
        else (),
    )


def _audited_leak(leak: Leak) -> AuditedLeak:
    return AuditedLeak(
        sentence=f"It {leak.what}. {leak.way_out}",
        nearest_earlier=leak.earlier.version if leak.earlier else None,
        nearest_later=leak.later.version if leak.later else None,
        cell=leak.row.record(),
    )


@lru_cache(maxsize=4096)
def _pin_of(release: MeasuredRelease) -> tuple[str, str]:
    order = str(release.number or "")
    return requirement_pin(specs.Release(package=release.package, version=release.version, order=order))


def _public(version: str) -> VersionKey:
    unreadable, number, text = version_key(version.partition("+")[0])
    return unreadable, number, text if unreadable else ""
