"""The changes between two environments, and which of them cannot be made without others."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from leakmatrix.bisect.blame import PYTHON
from leakmatrix.environment.solving.metadata import Installed
from leakmatrix.plan.pins.pin_file import holds

Names = frozenset[str]  # packages that are taken from the new side; Python counts as one
Versions = dict[str, str]  # of an environment's packages and its Python


@dataclass(frozen=True)
class Side:
    python: str
    installed: Mapping[str, Installed]
    extras: Mapping[str, tuple[str, ...]]  # those that the file asks for

    @cached_property
    def versions(self) -> Versions:
        return {name: each.version for name, each in self.installed.items()} | {PYTHON: self.python}

    def satisfies(self, requirement: Requirement) -> bool:
        version = self.versions.get(canonicalize_name(requirement.name))
        return version is not None and requirement.specifier.contains(version, prereleases=True)

    def requirements_on(self, python: str) -> set[tuple[str, Requirement]]:
        """Each package's, if it were installed on that Python."""
        found: set[tuple[str, Requirement]] = set()
        pending = [(name, extra) for name in self.installed for extra in ("", *self.extras.get(name, ()))]
        for name, extra in pending:
            for each in self.installed[name].requires if name in self.installed else ():
                if (name, each) not in found and (not each.marker or holds(each.marker, python, extra)):
                    found.add((name, each))
                    pending += [(canonicalize_name(each.name), wanted) for wanted in each.extras]
        return found


class Changes:
    """A set of changes can be installed if it holds all that its members need."""

    def __init__(self, names: Iterable[str], needs: Iterable[tuple[str, str]]) -> None:
        self.names = frozenset(names)
        direct: defaultdict[str, set[str]] = defaultdict(set)
        for name, needed in needs:
            if {name, needed} <= self.names:
                direct[name].add(needed)
        self._needs = {name: _reachable(name, direct) for name in self.names}

    def with_needs(self, groups: Iterable[Names]) -> Names:
        return frozenset(needed for group in groups for name in group for needed in self._needs[name])

    def with_dependents(self, groups: Iterable[Names]) -> Names:
        """All that must be undone with these."""
        undone = frozenset().union(*groups)
        return frozenset(name for name in self.names if self._needs[name] & undone)

    def groups(self, among: Names) -> list[Names]:
        """Those that can only move together, each after all that it needs."""
        together = {frozenset(other for other in self._needs[name] if name in self._needs[other]) for name in among}
        return sorted(together, key=lambda group: (len(self._needs[min(group)]), min(group)))


def changes_between(old: Side, new: Side, runs_on: Callable[[str, str, str], bool]) -> Changes:
    """`runs_on` is asked about a package, its version and a Python."""
    names = {name for name in old.versions | new.versions if old.versions.get(name) != new.versions.get(name)}
    needs = [*_moving_to(new, old, runs_on), *((needed, name) for name, needed in _moving_to(old, new, runs_on))]
    return Changes(names, needs)


def _moving_to(side: Side, other: Side, runs_on: Callable[[str, str, str], bool]) -> Iterator[tuple[str, str]]:
    """Pairs in which the first, taken from this side, needs the second from this side too."""
    on_either = side.requirements_on(other.python)
    for name, requirement in side.requirements_on(side.python):
        if not other.satisfies(requirement):
            needed = canonicalize_name(requirement.name)
            is_pythons_doing = (name, requirement) not in on_either
            yield PYTHON if is_pythons_doing else name, needed
    if side.python != other.python:
        yield from (
            (name, PYTHON) for name, each in side.installed.items() if not runs_on(name, each.version, other.python)
        )


def _reachable(start: str, edges: Mapping[str, set[str]]) -> Names:
    found, pending = {start}, [start]
    for name in pending:
        pending += edges.get(name, set()) - found
        found.update(pending)
    return frozenset(found)
