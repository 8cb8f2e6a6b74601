"""Chooses the next place to measure on an axis: a package's releases, or a growing list of changes.

It keeps no state, so a search resumes from stored results.
"""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import pairwise, takewhile

from leakmatrix.analysis.rates import CHANGED_RATE_RATIO
from leakmatrix.verdict.judgement import Judgement

# If this many places, spread over the range, all fail to answer, the fault is not theirs.
HOPELESS = 8
# A boundary may cost this many places more than halving needs.
SPARE_PLACES = 3


@dataclass(frozen=True)
class Answer:
    grows: bool | None  # None: it gave no answer
    rate: float = 0.0
    interval: tuple[float, float] | None = None

    @classmethod
    def of(cls, cell: Judgement) -> "Answer":
        grows = cell.verdict.keeps_growing if cell.verdict.is_answer else None
        return cls(grows, cell.bytes_per_step or 0, cell.interval)


Known = Mapping[int, Answer]  # by place, oldest first


def next_place(count: int, known: Known, tested: int, limit: int, starts: Iterable[int] = ()) -> int | None:
    """`starts` are where a leak was seen. `limit` bounds only the blind search, while all answers are alike."""
    for place in (*starts, count - 1, 0):
        if place not in known:
            return place
    if (middle := _inside_a_change(count, known)) is not None:
        return middle
    answered = _answered(known)
    if len({known[place].grows for place in answered}) > 1:
        has_room = tested < math.ceil(math.log2(count)) + SPARE_PLACES
        return _inside_the_oldest_leak(known, answered) if has_room else None
    if tested >= (limit if answered else min(limit, HOPELESS)):
        return None
    low, high = max(pairwise([-1, *sorted(known), count]), key=lambda ends: (ends[1] - ends[0], ends[1]))
    return (low + high) // 2 if high - low > 1 else None


def first_growing(last: int, grows_at: Callable[[int], bool | None]) -> tuple[int, int]:
    """Place 0 is leak-free and `last` grows. The result is the closest such pair; those between gave no answer."""
    known = {0: Answer(False), last: Answer(True)}
    while len(known) - len(_answered(known)) < HOPELESS and (place := _inside_a_change(last + 1, known)) is not None:
        known[place] = Answer(grows_at(place))
    return next(changes(known))


def changes(known: Known) -> Iterator[tuple[int, int]]:
    """Neighbouring answers between which a leak comes, goes or slows."""
    return ((low, high) for low, high in pairwise(_answered(known)) if _differ(known[low], known[high]))


def _answered(known: Known) -> list[int]:
    return sorted(place for place, answer in known.items() if answer.grows is not None)


def _inside_a_change(count: int, known: Known) -> int | None:
    stretches, answered = list(changes(known)), _answered(known)
    # Past the outermost leak there may be an answer yet, if the end itself had none.
    if answered and known[answered[0]].grows:
        stretches.append((-1, answered[0]))
    if answered and known[answered[-1]].grows:
        stretches.append((answered[-1], count))
    for low, high in stretches:
        if untested := [place for place in range(low + 1, high) if place not in known]:
            return untested[len(untested) // 2]
    return None


def _inside_the_oldest_leak(known: Known, answered: list[int]) -> int | None:
    """Where the oldest release leaks already, that may be an earlier leak, with clean releases after it."""
    leaking = list(takewhile(lambda place: known[place].grows, answered))
    tried = [place for place in sorted(known) if leaking and leaking[0] <= place <= leaking[-1]]
    low, high = max(pairwise(tried), key=lambda ends: ends[1] - ends[0], default=(0, 0))
    return (low + high) // 2 if high - low > 1 else None


def _differ(older: Answer, newer: Answer) -> bool:
    if not (older.grows and newer.grows):
        return older.grows != newer.grows
    if not (older.interval and newer.interval):
        return False
    return older.rate > CHANGED_RATE_RATIO * newer.rate and newer.interval[1] < older.interval[0]
