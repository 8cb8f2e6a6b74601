"""Whether a series keeps rising. It goes by the series' floor, which work in flight does not move."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from itertools import accumulate, pairwise

PARTS, LEAST_POINTS = 3, 4
LEAST_SHARE = 1 / 15  # of the whole rise, in each part
RISE_PER_DIP = 3


class Curve:
    def __init__(self, seconds: Sequence[float], values: Sequence[float]) -> None:
        self.seconds, self.values = seconds, values
        self.floor = list(accumulate(reversed(values), min))[::-1]  # the least that it is from each time on

    def since(self, seconds: float) -> "Curve":
        first = max(0, bisect_right(self.seconds, seconds) - 1)
        return Curve(self.seconds[first:], self.values[first:])

    @property
    def span(self) -> float:
        return self.seconds[-1] - self.seconds[0]

    @property
    def rise(self) -> float:
        return self.floor[-1] - self.floor[0]

    @property
    def per_second(self) -> float:
        return self.rise / self.span if self.span else 0.0

    @property
    def dip(self) -> float:
        """The most that it ever fell by."""
        return max(value - floor for value, floor in zip(self.values, self.floor, strict=True))

    def floor_at(self, seconds: float) -> float:
        after = min(max(1, bisect_left(self.seconds, seconds)), len(self.seconds) - 1)
        start, end = self.seconds[after - 1], self.seconds[after]
        share = min(1.0, max(0.0, (seconds - start) / (end - start))) if end > start else 1.0
        return self.floor[after - 1] + share * (self.floor[after] - self.floor[after - 1])

    def keeps_rising(self, least: float) -> bool:
        """By at least this much, by far more than it ever fell, and in each third of the time."""
        if len(self.values) < LEAST_POINTS or self.rise < max(least, RISE_PER_DIP * self.dip):
            return False
        levels = [self.floor_at(self.seconds[0] + self.span * part / PARTS) for part in range(PARTS + 1)]
        return all(after - before >= LEAST_SHARE * self.rise for before, after in pairwise(levels))
