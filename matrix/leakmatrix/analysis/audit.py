"""Pinned releases, looked up in results."""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Literal

from msgspec import Struct

from leakmatrix.analysis.neighbours import NearbyLeak, nearby_leaks
from leakmatrix.analysis.overview import Overview
from leakmatrix.analysis.release_status import Leak, ReleaseStatus
from leakmatrix.analysis.releases import MeasuredRelease, VersionKey, version_key
from leakmatrix.analysis.rows import Record, grouped
from leakmatrix.catalogue import model
from leakmatrix.catalogue.frameworks import CPYTHON, catalogue_packages
from leakmatrix.catalogue.names import canonical_package, requirement_pin
from leakmatrix.catalogue.rules import specifier
from leakmatrix.plan.pins.model import Pin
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

    @property
    def name(self) -> str:
        return f"{self.package} {self.version or ''}".rstrip()


def audit(pins: Iterable[Pin], overview: Overview) -> list[Audited]:
    known = grouped(overview.statuses.values(), lambda status: canonical_package(_pin_of(status.release)[0]))
    stand_ins = {other: name for name, package in catalogue_packages().items() for other in package.table.same_source}
    audited = []
    for package, same in grouped(pins, lambda pin: one_line(canonical_package(pin.name))).items():
        measured = known.get(package) or known.get(stand_ins.get(package, ""), [])
        # A constraints file pins what a requirements file only names.
        versions = dict.fromkeys(one_line(pin.version) for pin in same if pin.version)
        audited += [_look_up(package, version, measured) for version in versions]
        if not versions:
            audited.append(_look_up_range(package, [pin.specifier for pin in same], measured))
    return audited


def _look_up(package: str, version: str, measured: list[ReleaseStatus]) -> Audited:
    status = _matching(version, [one for one in measured if one.answered or one.refusals])
    nearby = sorted(_nearby_leaks(version, measured), key=lambda leak: not leak.is_probable)
    probably_leaks = any(leak.is_probable for leak in nearby)
    notes = [leak.sentence for leak in nearby]
    if status:
        notes += [sentence for row, sentence in status.refusals + status.false_alarms if row is not status.leading_pile]
    if not (status and status.answered):
        summary = f"{package} {version} is untested{', but probably leaks' * probably_leaks}."
        return Audited(
            package=package,
            version=version,
            status="untested",
            summary=summary if measured else "",
            notes=tuple(notes),
            probably_leaks=probably_leaks,
        )
    builds = tuple(sorted({row.build for row in status.release.rows if row.build and row.verdict.is_answer}))
    # The headline and the advice name the builds that a user brought.
    usual = [row for row in status.release.rows if row.verdict.is_answer and not row.own_build]
    parts = (
        "" if status.release.name == f"{package} {version}" else f"{package} {version}:",
        status.headline,
        "It probably leaks in another." if probably_leaks and not status.leaks else "",
        status.advice,
        "It was measured on a community build."
        if any(row.community for row in usual)
        else _build_sentence(package, sorted({row.build for row in usual} - {""})),
    )
    return Audited(
        package=package,
        version=version,
        status="leak" if status.leaks else "no_leak_seen",
        summary=" ".join(filter(None, parts)),
        move_to=status.move_to.release.version if status.move_to else None,
        leaks=tuple(map(_audited_leak, status.leaks)),
        notes=tuple(notes),
        builds=builds,
        probes=status.answered,
        probably_leaks=probably_leaks,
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
        notes=(f"It allows releases with a known leak: {listing(leaking[::-1], MOST_RELEASES)}.",) if leaking else (),
    )


def _nearby_leaks(version: str, measured: list[ReleaseStatus]) -> Iterable[NearbyLeak]:
    unreadable, number, _ = _public(version)
    keys = {one.release: _public(_pin_of(one.release)[1]) for one in measured if one.answered}
    histories = list(dict.fromkeys(history for one in measured for history in one.points))
    numbers = {release: key[1] for release, key in keys.items() if not key[0]}
    return () if unreadable else nearby_leaks(number, histories, numbers)


def _build_sentence(package: str, builds: Sequence[str]) -> str:
    """PyPI's goes without saying."""
    if list(builds) in ([], [model.BUILD_NAMES["pypi"]]):
        return ""
    sentence = f"Build{'s' * (len(builds) > 1)} measured: {listing(builds)}."
    if list(builds) == [model.BUILD_NAMES["conda"]] and package != CPYTHON.name:
        return f"{sentence} pip installs PyPI's wheel, which may differ; `run --source pypi` measures it."
    return sentence


def _matching(version: str, statuses: list[ReleaseStatus]) -> ReleaseStatus | None:
    """Local parts such as +cpu name a build, not a release. The very same build is preferred, and then a leak."""
    matches = [one for one in statuses if _public(_pin_of(one.release)[1]) == _public(version)]
    return min(matches, key=lambda one: (one.release.version != version, not one.leaks), default=None)


def _audited_leak(leak: Leak) -> AuditedLeak:
    return AuditedLeak(
        sentence=f"Loses {leak.what}. {leak.way_out}",
        nearest_earlier=leak.earlier.version if leak.earlier else None,
        nearest_later=leak.later.version if leak.later else None,
        cell=leak.point.row.record(),
    )


@lru_cache(maxsize=4096)
def _pin_of(release: MeasuredRelease) -> tuple[str, str]:
    order = str(release.number or "")
    return requirement_pin(model.Release(package=release.package, version=release.version, order=order))


def _public(version: str) -> VersionKey:
    unreadable, number, text = version_key(version.partition("+")[0])
    return unreadable, number, text if unreadable else ""
