"""What a bisection found."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Literal

from msgspec import Struct

from leakmatrix.analysis.ranges import LeakRange, leak_ranges
from leakmatrix.bisect.blame import PYTHON, Blame
from leakmatrix.catalogue.model import Release
from leakmatrix.catalogue.names import requirement_pin
from leakmatrix.results.model import Cell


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


class Outcome(Struct, frozen=True, kw_only=True):
    ranges: list[Range]
    boundaries: list[Boundary]
    untested: list[str]
    recommended: str | None  # the newest release that was measured and does not leak
    requirements: list[str]
    cells: list[Cell]


def summarise(
    releases: Sequence[Release], known: Mapping[int, Cell], blames: Mapping[tuple[int, int], Blame]
) -> Outcome:
    def version(place: int | None) -> str | None:
        return None if place is None else releases[place].version

    places = sorted(known)
    ranges = leak_ranges((place, known[place].verdict) for place in places)
    boundaries = [_boundary(releases, known, low, high, blame) for (low, high), blame in sorted(blames.items())]
    return Outcome(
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
        recommended=version(max((place for place in places if known[place].verdict.is_leak_free), default=None)),
        requirements=_dependency_lines(boundaries) or _exclusions(releases, ranges),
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


def _exclusions(releases: Sequence[Release], ranges: list[LeakRange[int]]) -> list[str]:
    """Shuts out all that lies between two leak-free releases, including what was not tested or gave no answer."""
    clauses: defaultdict[str, list[str]] = defaultdict(list)
    pins = [requirement_pin(release) for release in releases]
    one_distribution = len({name for name, _ in pins}) == 1
    for each in ranges:
        if each.last_clean is None and each.first_fixed is not None and one_distribution:
            clauses[pins[0][0]].append(f">={pins[each.first_fixed][1]}")
            continue
        first = 0 if each.last_clean is None else each.last_clean + 1
        for name, version in pins[first : each.first_fixed]:
            clauses[name].append(f"!={version}")
    return [name + ",".join(dict.fromkeys(each)) for name, each in clauses.items()]


def _dependency_lines(boundaries: list[Boundary]) -> list[str]:
    """If one dependency is to blame wherever the verdict changes, it is the one to pin."""
    turning = [boundary for boundary in boundaries if boundary.kind != "partly fixed"]
    if not all(each.cause == "environment" and len(each.held) == 1 and each.held != (PYTHON,) for each in turning):
        return []
    good = {each.held[0]: each.differences[each.held[0]][each.kind == "fixed"] for each in turning}
    return [f"{name}=={version}" for name, version in good.items()]
