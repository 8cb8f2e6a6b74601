"""Narrows a change that brings a leak down to one release."""

from dataclasses import dataclass

from packaging.version import Version

from leakmatrix.bisect.blame import PYTHON
from leakmatrix.bisect.changes import Names, Versions
from leakmatrix.bisect.mixes import Mixes
from leakmatrix.bisect.search import Answer, first_growing
from leakmatrix.catalogue.python_names import is_free_threaded, python_version
from leakmatrix.plan.choose_python import runs_on
from leakmatrix.plan.cpython import cpython_releases
from leakmatrix.plan.pypi import pypi_releases


@dataclass(frozen=True)
class Narrowed:
    package: str
    first_bad: str | None  # None if the package was removed
    hidden: tuple[str, ...]  # releases just before it that gave no answer
    before: Versions  # the package's group at the last release without the leak
    after: Versions
    is_withdrawn: bool = False  # the last release without the leak is yanked


def narrow(group: Names, old: Versions, new: Versions, leaking: Versions, mixes: Mixes) -> list[Narrowed]:
    """`leaking` is the smallest environment that leaks. The whole group is returned unless one member stands out."""
    found = []
    for name in sorted(group):
        found.append(each := _narrow(name, group, old, new, leaking, mixes))
        if all(each.before.get(other) == each.after.get(other) for other in group - {name}):
            return [each]
    return found


def _narrow(name: str, group: Names, old: Versions, new: Versions, leaking: Versions, mixes: Mixes) -> Narrowed:
    between = _releases_between(name, old.get(name), new.get(name), leaking[PYTHON])
    partners = group - {name, PYTHON}
    ranges = {each: _range(old[each], new[each]) for each in partners if each in old and each in new}
    seen = {
        place: {each: side[each] for each in group if each in side}
        for place, side in ((0, old), (len(between) + 1, new))
    }

    def leaks_at(place: int) -> bool | None:
        version, can_run, _ = between[place - 1]
        if not can_run:
            return None
        versions = {each: pinned for each, pinned in leaking.items() if each not in partners} | {name: version}
        cell = mixes.cell(versions, f"{name} {version}", ranges)
        installed = cell.environment.packages | {PYTHON: versions[PYTHON]}
        seen[place] = {each: installed[each] for each in group if each in installed}
        return Answer.of(cell).grows

    low, high = first_growing(len(between) + 1, leaks_at)
    hidden = tuple(version for version, _, _ in between[low : high - 1])
    return Narrowed(name, seen[high].get(name), hidden, seen[low], seen[high], low > 0 and between[low - 1][2])


def _releases_between(name: str, old: str | None, new: str | None, python: str) -> list[tuple[str, bool, bool]]:
    """From old towards new: each version, whether it has a build for this Python, and whether it is yanked."""
    if not (old and new):
        return []
    if name == PYTHON:
        if is_free_threaded(old) != is_free_threaded(new):
            return []
        mark = "t" * is_free_threaded(new)
        found = {Version(each.version): (each.version + mark, True, False) for each in cpython_releases(bool(mark))}
        old, new = python_version(old), python_version(new)
    else:
        # A range of +cpu builds has only +cpu builds in it.
        releases = [each for each in pypi_releases(name) if Version(each.version).local == Version(new).local]
        found = {Version(each.version): (each.version, runs_on(each, python), each.yanked) for each in releases}
    low, high = sorted(map(Version, (old, new)))
    inside = [version for version in found if low < version < high and not version.is_prerelease]
    return [found[version] for version in sorted(inside, reverse=Version(new) < Version(old))]


def _range(one: str, other: str) -> str:
    low, high = sorted(Version(Version(each).public) for each in (one, other))
    return f">={low},<={high}"
