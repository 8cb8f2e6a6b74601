"""Which Pythons a release runs on, and which of them to use.

A leak can depend on Python, so a change of Python between neighbouring releases muddies a boundary.
"""

import datetime
from collections.abc import Sequence
from functools import cache

from packaging import tags

from leakmatrix.catalogue.python_names import is_free_threaded, minor, series
from leakmatrix.catalogue.pythons import PYTHONS, satisfies
from leakmatrix.plan.listing import IndexRelease

# Before this one, Python's own objects cannot be counted with the heap.
OLDEST_PREFERRED = "3.6"
# How long a new Python takes to get wheels from a release's dependencies.
WHEELS_LAG = datetime.timedelta(days=120)


def runs_on(index_release: IndexRelease, python: str) -> bool:
    """Source counts only for a release with no wheel here: where there are wheels, it would need a compiler."""
    has_build = has_wheel_for(index_release, python) or (
        index_release.has_source and not _has_wheel(index_release.tags)
    )
    return has_build and satisfies(python, index_release.requires_python)


def has_wheel_for(index_release: IndexRelease, python: str) -> bool:
    return not _accepted_tags(python).isdisjoint(index_release.tags)


def suitable_pythons(index_release: IndexRelease, requires_python: str = "") -> frozenset[str]:
    """Those that it runs on, without any that came after it, since pure wheels claim Pythons not yet made."""
    possible = [python for python in PYTHONS if satisfies(python, requires_python) and runs_on(index_release, python)]
    possible = [python for python in possible if minor(python) >= minor(OLDEST_PREFERRED)] or possible
    named = {tag.partition("-")[0] for tag in index_release.tags}
    of_its_time = [
        python
        for python in possible
        if _interpreter(python) in named or not index_release.date or PYTHONS[python] + WHEELS_LAG <= index_release.date
    ]
    return frozenset(of_its_time or possible[:1])


def steadiest(choices: Sequence[frozenset[str]]) -> list[str]:
    """One from each set, changing as seldom as can be; empty for an empty set."""
    chosen = [""] * len(choices)
    run: list[int] = []
    common: frozenset[str] = frozenset()

    def settle() -> None:
        python = max(common, key=minor, default="")
        for place in run:
            chosen[place] = python

    # From the newest back, so that the releases most in use get the longest run.
    for place in reversed(range(len(choices))):
        if not choices[place]:
            continue
        if common.isdisjoint(choices[place]):
            settle()
            run, common = [], choices[place]
        run.append(place)
        common &= choices[place]
    settle()
    return chosen


@cache
def _has_wheel(offered: tuple[str, ...]) -> bool:
    return any(not _accepted_tags(python).isdisjoint(offered) for python in PYTHONS)


@cache
def _accepted_tags(python: str) -> frozenset[str]:
    return frozenset(f"{tag.interpreter}-{tag.abi}" for tag in wheel_tags(python, ["any"]))


def wheel_tags(python: str, platforms: Sequence[str]) -> list[tags.Tag]:
    """Best first."""
    version, interpreter = minor(python), _interpreter(python)
    abi = interpreter + ("t" if is_free_threaded(python) else "mu" if version < (3,) else "m" * (version < (3, 8)))
    return [*tags.cpython_tags(version, [abi], platforms), *tags.compatible_tags(version, interpreter, platforms)]


def _interpreter(python: str) -> str:
    return "cp" + series(python).replace(".", "")
