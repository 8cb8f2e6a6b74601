"""What a bisection found."""

from collections.abc import Mapping, Sequence
from typing import Literal

from msgspec import Struct, field
from packaging.specifiers import SpecifierSet

from leakmatrix.analysis.ranges import LeakRange, leak_ranges
from leakmatrix.bisect.blame import PYTHON, Blame
from leakmatrix.catalogue.names import requirement_pin
from leakmatrix.catalogue.specs import Release
from leakmatrix.results.cell import Cell


class Range(Struct, frozen=True):
    last_clean: str | None
    first_bad: str
    last_bad: str
    first_fixed: str | None


class Boundary(Blame, frozen=True, kw_only=True):
    kind: Literal["introduced", "fixed", "partly fixed"]
    before: str
    after: str
    hidden: tuple[str, ...]  # releases between the two that gave no answer: the change may be in any of them


class CulpritPin(Struct, frozen=True, kw_only=True):
    package: str  # "python" for the interpreter
    good: str | None  # its version in the old file; None if it was added
    bad: str | None  # and in the new one; None if it was removed
    first_bad: str | None


class LeakCause(Struct, frozen=True, kw_only=True):
    """One reason for a leak. There are several if each leaks without the others."""

    packages: tuple[str, ...]
    # "together": they can only be upgraded together. "unseparated": mixes with only some of them gave no answer.
    kind: Literal["alone", "together", "combination", "unseparated"]
    hidden: dict[str, tuple[str, ...]]  # releases just before a package's first bad one that gave no answer


class Outcome(Struct, frozen=True, kw_only=True):
    status: Literal["found", "no leak", "no fix", "good leaks", "bad does not leak", "no answer"]
    cells: list[Cell]
    requirements: list[str] = field(default_factory=list)  # lines to paste
    allowed: tuple[str, ...] = ()  # the workload's own holders, which did not decide
    # Of a search between releases.
    ranges: list[Range] = field(default_factory=list)
    boundaries: list[Boundary] = field(default_factory=list)
    untested: list[str] = field(default_factory=list)
    recommended: str | None = None  # the newest release that was measured and does not leak
    # Of a search between two files.
    culprits: list[CulpritPin] = field(default_factory=list)
    causes: list[LeakCause] = field(default_factory=list)
    changes: dict[str, tuple[str | None, str | None]] = field(default_factory=dict)
    fix: dict[str, str | None] = field(default_factory=dict)  # to the new file, as measured; None: remove it


def summarise(
    releases: Sequence[Release], known: Mapping[int, Cell], blames: Mapping[tuple[int, int], Blame], asked: SpecifierSet
) -> Outcome:
    """Of a search between releases."""

    def version(place: int | None) -> str | None:
        return None if place is None else releases[place].version

    places = sorted(known)
    ranges = leak_ranges((place, known[place].verdict) for place in places)
    boundaries = [_boundary(releases, known, low, high, blame) for (low, high), blame in sorted(blames.items())]
    good = [place for place in places if known[place].verdict.is_leak_free]
    return Outcome(
        status="found" if ranges else "no leak" if good else "no answer",
        ranges=[
            Range(
                version(each.last_clean),
                known[each.first_bad].version,
                known[each.last_bad].version,
                version(each.first_fixed),
            )
            for each in ranges
        ],
        boundaries=boundaries,
        untested=[release.version for place, release in enumerate(releases) if place not in known],
        recommended=version(max(good, default=None)),
        requirements=_dependency_lines(boundaries) or _release_lines(releases, good, ranges, asked),
        cells=[known[place] for place in places],
    )


def _boundary(releases: Sequence[Release], known: Mapping[int, Cell], low: int, high: int, blame: Blame) -> Boundary:
    leaked, leaks = (known[place].verdict.keeps_growing for place in (low, high))
    return Boundary(
        kind="partly fixed" if leaked and leaks else "fixed" if leaked else "introduced",
        before=releases[low].version,
        after=releases[high].version,
        hidden=tuple(release.version for release in releases[low + 1 : high]),
        cause=blame.cause,
        differences=blame.differences,
        held=blame.held,
        retests=blame.retests,
    )


def _release_lines(
    releases: Sequence[Release], good: list[int], ranges: list[LeakRange[int]], asked: SpecifierSet
) -> list[str]:
    """Both bounds are releases that were measured and do not leak, so it admits nothing beyond the search.

    Around a leak, it shuts out all that lies between two leak-free releases, even what gave no answer.
    """
    if not (good and ranges):
        return []
    pins = [requirement_pin(release) for release in releases]
    name, newest = pins[good[-1]]  # older releases may have had another name
    first = next(place for place in good if pins[place][0] == name)
    if first == good[-1]:
        return [f"{name}=={newest}"]
    closed = [(each.last_clean, each.first_fixed) for each in ranges]
    inside = [range(low + 1, high) for low, high in closed if low is not None and high is not None and low >= first]
    clauses = [f">={pins[first][1].partition('+')[0]}", f"<={newest.partition('+')[0]}"]
    clauses += [f"!={pins[place][1]}" for places in inside for place in places if pins[place][0] == name]
    clauses += sorted(str(clause) for clause in asked if clause.operator == "!=")
    return [name + ",".join(dict.fromkeys(clauses))]


def _dependency_lines(boundaries: list[Boundary]) -> list[str]:
    """If one dependency is to blame wherever the verdict changes, it is the one to pin."""
    turning = [boundary for boundary in boundaries if boundary.kind != "partly fixed"]
    if not all(each.cause == "environment" and len(each.held) == 1 and each.held != (PYTHON,) for each in turning):
        return []
    good = {each.held[0]: each.differences[each.held[0]][each.kind == "fixed"] for each in turning}
    return [f"{name}=={version}" for name, version in good.items()]
