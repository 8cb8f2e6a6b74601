"""Chooses the next release from what is known so far. It keeps no state, so a search resumes from stored results."""

import math
from collections.abc import Iterator, Mapping
from itertools import pairwise, takewhile

from leakmatrix.analysis.rates import CHANGED_RATE_RATIO
from leakmatrix.verdict.model import Judgement

# If this many releases, spread over the range, all fail to answer, the fault is not theirs.
HOPELESS = 8
# A boundary may cost this many releases more than halving needs.
SPARE_RELEASES = 3

Known = Mapping[int, Judgement]  # by place in the list of releases, oldest first


def next_release(count: int, known: Known, tested: int, limit: int, start: int | None = None) -> int | None:
    """`limit` bounds only the blind search, which goes on while all answers are alike."""
    for place in (start, count - 1, 0):
        if place is not None and place not in known:
            return place
    answered = sorted(place for place, cell in known.items() if cell.verdict.is_answer)
    for low, high in _stretches_with_a_change(count, known, answered):
        if untested := [place for place in range(low + 1, high) if place not in known]:
            return untested[len(untested) // 2]
    if len({known[place].verdict.keeps_growing for place in answered}) > 1:
        has_room = tested < math.ceil(math.log2(count)) + SPARE_RELEASES
        return _inside_the_oldest_leak(known, answered) if has_room else None
    if tested >= (limit if answered else min(limit, HOPELESS)):
        return None
    low, high = max(pairwise([-1, *sorted(known), count]), key=lambda ends: (ends[1] - ends[0], ends[1]))
    return (low + high) // 2 if high - low > 1 else None


def changes(known: Known) -> Iterator[tuple[int, int]]:
    """Neighbouring answers between which a leak comes, goes or slows."""
    answered = sorted(place for place, cell in known.items() if cell.verdict.is_answer)
    return ((low, high) for low, high in pairwise(answered) if _differ(known[low], known[high]))


def _stretches_with_a_change(count: int, known: Known, answered: list[int]) -> Iterator[tuple[int, int]]:
    yield from changes(known)
    # Past the outermost leak there may be an answer yet, if the end itself had none.
    if answered and known[answered[0]].verdict.keeps_growing:
        yield -1, answered[0]
    if answered and known[answered[-1]].verdict.keeps_growing:
        yield answered[-1], count


def _inside_the_oldest_leak(known: Known, answered: list[int]) -> int | None:
    """Where the oldest release leaks already, that may be an earlier leak, with clean releases after it."""
    leaking = list(takewhile(lambda place: known[place].verdict.keeps_growing, answered))
    tried = [place for place in sorted(known) if leaking and leaking[0] <= place <= leaking[-1]]
    low, high = max(pairwise(tried), key=lambda ends: ends[1] - ends[0], default=(0, 0))
    return (low + high) // 2 if high - low > 1 else None


def _differ(older: Judgement, newer: Judgement) -> bool:
    if not older.verdict.keeps_growing or not newer.verdict.keeps_growing:
        return older.verdict.keeps_growing or newer.verdict.keeps_growing
    if not (older.interval and newer.interval and older.bytes_per_step):
        return False
    slower = older.bytes_per_step > CHANGED_RATE_RATIO * (newer.bytes_per_step or 0)
    return slower and newer.interval[1] < older.interval[0]
