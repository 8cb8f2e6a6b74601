"""A release counts as free of a leak only if that leak would have shown in it."""

from leakmatrix.samples import COUNTS
from leakmatrix.verdict import thresholds
from leakmatrix.verdict.judgement import Judgement


def would_have_shown(rate: float | None, count_rate: float, floor: float | None, steps: int) -> bool:
    """`count_rate` is in descriptors, threads or children per step. `floor` and `steps` are the other release's."""
    most_drift = max(thresholds.DRIFT[counter] for counter in COUNTS)
    return (floor is not None and floor < (rate or 0)) or count_rate * steps / 2 > most_drift


def is_too_coarse(other: Judgement, leak: Judgement) -> bool:
    """Whether `other` shows no leak, but would not have shown this one."""
    if not other.verdict.is_leak_free or not leak.verdict.keeps_growing:
        return False
    count_rate = max((growth.per_step for growth in leak.growing if growth.counter in COUNTS), default=0)
    return not would_have_shown(leak.bytes_per_step, count_rate, other.floor_bytes_per_step, other.steps)
