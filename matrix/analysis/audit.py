"""Pinned releases, looked up in results."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Literal

from msgspec import Struct

from matrix.analysis.overview import Overview
from matrix.analysis.release_status import Leak, ReleaseStatus
from matrix.analysis.releases import MeasuredRelease, VersionKey, version_key
from matrix.analysis.rows import Record, grouped
from matrix.catalogue import model
from matrix.catalogue.names import canonical_package, requirement_pin
from matrix.plan.pins.model import Pin
from matrix.text import listing, one_line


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


def audit(pins: Iterable[Pin], overview: Overview) -> list[Audited]:
    known = grouped(overview.statuses.values(), lambda status: canonical_package(_pin_of(status.release)[0]))
    audited = []
    for package, same in grouped(pins, lambda pin: canonical_package(pin.name)).items():
        # A constraints file pins what a requirements file only names.
        versions: list[str | None] = list(dict.fromkeys(pin.version for pin in same if pin.version))
        audited += [_look_up(one_line(package), version, known.get(package, [])) for version in versions or [None]]
    return audited


def audit_lines(audited: Sequence[Audited]) -> Iterator[str]:
    for one in sorted(audited, key=lambda one: not one.leaks):
        if one.summary:
            yield one.summary
            yield from (f"  {leak.sentence}" for leak in one.leaks)
            yield from (f"  {sentence}" for sentence in one.notes)
    unknown = [f"{one.package} {one.version or ''}".rstrip() for one in audited if not one.summary]
    if unknown:
        yield f"Untested, with no results for any release: {', '.join(unknown)}."
    if not audited:
        yield "There are no requirements to look up."


def _look_up(package: str, version: str | None, measured: list[ReleaseStatus]) -> Audited:
    if version is None:
        leaking = listing([one.release.version for one in measured if one.leaks], 8)
        summary = f"{package} is not pinned to one release, so it is untested."
        summary += f" Leaks were measured in {leaking}." if leaking else ""
        return Audited(package=package, version=None, status="untested", summary=summary if measured else "")
    version = one_line(version)
    answered = [one for one in measured if one.answered]
    status = _matching(version, answered)
    if status is None:
        summary = f"{package} {version} is untested. {_nearby(version, answered)}".rstrip()
        return Audited(package=package, version=version, status="untested", summary=summary if measured else "")
    same = status.release.name == f"{package} {version}"
    parts = ("" if same else f"{package} {version}:", status.headline, status.advice)
    builds = tuple(sorted({row.build for row in status.release.rows if row.build and row.verdict.is_answer}))
    community = "It was measured on a community build." if status.release.community else _build_sentence(builds)
    return Audited(
        package=package,
        version=version,
        status="leak" if status.leaks else "no_leak_seen",
        summary=" ".join(filter(None, (*parts, community))),
        move_to=status.move_to.release.version if status.move_to else None,
        leaks=tuple(map(_audited_leak, status.leaks)),
        notes=tuple(sentence for _, sentence in status.suspicions + status.false_alarms),
        builds=builds,
    )


def _build_sentence(builds: Sequence[str]) -> str:
    if list(builds) == [model.BUILD_NAMES["conda"]]:
        return (
            "Build measured: conda-forge. pip installs PyPI's wheel, which may differ; `run --source pypi` measures it."
        )
    return f"Build{'s' * (len(builds) > 1)} measured: {listing(builds)}." if builds else ""


def _matching(version: str, statuses: list[ReleaseStatus]) -> ReleaseStatus | None:
    """Local parts such as +cpu name a build, not a release. The very same build is preferred, and then a leak."""
    matches = [one for one in statuses if _public(_pin_of(one.release)[1]) == _public(version)]
    return min(matches, key=lambda one: (one.release.version != version, not one.leaks), default=None)


def _nearby(version: str, statuses: list[ReleaseStatus]) -> str:
    older = [one for one in statuses if _public(_pin_of(one.release)[1]) < _public(version)]
    newer = [one for one in statuses if _public(_pin_of(one.release)[1]) > _public(version)]
    sides = " ".join(one.headline for one in older[-1:] + newer[:1])
    return sides and f"Nearest measured: {sides}"


def _audited_leak(leak: Leak) -> AuditedLeak:
    return AuditedLeak(
        sentence=f"Loses {leak.what}. {leak.way_out}",
        nearest_earlier=leak.earlier.version if leak.earlier else None,
        nearest_later=leak.later.version if leak.later else None,
        cell=leak.point.row.record(),
    )


def _pin_of(release: MeasuredRelease) -> tuple[str, str]:
    order = str(release.number or "")
    return requirement_pin(model.Release(package=release.package, version=release.version, order=order))


def _public(version: str) -> VersionKey:
    unreadable, number, text = version_key(version.partition("+")[0])
    return unreadable, number, text if unreadable else ""
