"""Chooses which mixes of two environments to measure. The old one is leak-free, and the new one leaks."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import product

from leakmatrix.bisect.changes import Changes, Names
from leakmatrix.bisect.search import HOPELESS, first_growing

MOST_CAUSES = 5

# Whether the old environment leaks with these changes made; None for no answer. It must remember its answers.
Leaks = Callable[[Names], bool | None]


@dataclass(frozen=True)
class Cause:
    groups: tuple[Names, ...]  # the leak needs all of them
    is_minimal: bool = True  # false if leaving some of them out gave no answer


@dataclass(frozen=True)
class Search:
    changes: Changes
    leaks: Leaks
    is_leak_free: Callable[[Names], bool]  # asked of a fix, to measure it once more
    suspicion: Callable[[str], int]  # only saves measurements

    def run(self) -> tuple[list[Cause], Names | None]:
        """The independent causes, and the fewest changes to undo. None if no fix was measured to be leak-free."""
        everything = leaking = self.changes.names
        causes: list[Cause] = []
        while len(causes) < MOST_CAUSES:
            causes.append(self._cause(leaking))
            for undone in self._fixes(causes):
                answer = self.leaks(everything - undone)
                if answer:
                    leaking = everything - undone
                    break
                if answer is not None and self.is_leak_free(everything - undone):
                    return causes, undone
            else:
                break
        return causes, None

    def _fixes(self, causes: list[Cause]) -> Iterator[Names]:
        """Undoing any one group of a cause removes that cause."""
        choices = {self.changes.with_dependents(each) for each in product(*(cause.groups for cause in causes))}
        yield from sorted(choices, key=lambda undone: (len(undone), -max(map(self.suspicion, undone)), sorted(undone)))[
            :HOPELESS
        ]
        yield self.changes.with_dependents(group for cause in causes for group in cause.groups)

    def _cause(self, leaking: Names) -> Cause:
        """Halves are tried without each other, so that the last one that leaks shows that it is enough by itself."""
        candidates = self.changes.groups(leaking)
        while len(candidates) > 1:
            if len(candidates) == 2 and not candidates[0] <= self.changes.with_needs(candidates[1:]):
                candidates.sort(key=lambda group: -max(map(self.suspicion, group)))
            first, second = candidates[: len(candidates) // 2], candidates[len(candidates) // 2 :]
            answer = self._leaks_with(first)
            if answer is None:
                return self._joint_cause(leaking)
            if answer:
                leaking = self.changes.with_needs(first)
            candidates = first if answer else second
        return Cause(tuple(candidates)) if self._leaks_with(candidates) else self._joint_cause(leaking)

    def _joint_cause(self, leaking: Names) -> Cause:
        """Finds the last group that the leak needs, keeps it, and searches those before it again."""
        needed: list[Names] = []
        candidates, is_minimal = self.changes.groups(leaking), True
        while candidates and not (answer := self._leaks_with(needed)):
            low, high = self._last_needed(needed, candidates)
            is_minimal = is_minimal and answer is not None and high - low == 1
            needed, candidates = candidates[low:high] + needed, candidates[:low]
        return Cause(tuple(needed)) if is_minimal else self._thinned(needed)

    def _last_needed(self, needed: list[Names], candidates: list[Names]) -> tuple[int, int]:
        return first_growing(len(candidates), lambda count: self._leaks_with(needed + candidates[:count]))

    def _thinned(self, groups: list[Names]) -> Cause:
        """Mixes that gave no answer left bystanders among these."""
        silent = 0
        for group in reversed(groups[:]):
            rest = [other for other in groups if other != group]
            answer = self._leaks_with(rest) if silent < HOPELESS else None
            silent += answer is None
            if answer and not group <= self.changes.with_needs(rest):
                groups = rest
        return Cause(tuple(groups), is_minimal=not silent)

    def _leaks_with(self, groups: list[Names]) -> bool | None:
        return self.leaks(self.changes.with_needs(groups))
