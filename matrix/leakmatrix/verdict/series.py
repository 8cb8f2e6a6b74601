"""The shape of one counter against steps: flat, steadily growing, or not yet either."""

import math
from bisect import bisect_right
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, pairwise
from operator import truediv
from statistics import fmean, linear_regression, median

from leakmatrix.verdict import thresholds


@dataclass(frozen=True)
class Line:
    slope: float
    intercept: float
    scatter: float
    error: float  # of the slope


@dataclass(frozen=True)
class Series:
    steps: list[int]
    values: list[int]

    def __len__(self) -> int:
        return len(self.steps)

    def __getitem__(self, rows: slice) -> "Series":
        return Series(self.steps[rows], self.values[rows])

    def last(self, share: float) -> "Series":
        """The rows that cover this share of the steps, at the end."""
        return self[self._row_at(self.steps[-1] * (1 - share)) :]

    def doublings(self, count: int) -> "Series":
        """The rows of the run's last doublings: with one, its later half."""
        return self.last(1 - 2**-count)

    def after_warm_up(self) -> int:
        return max(self.values[: self._row_at(thresholds.WARM_UP_STEPS) + 1])

    def last_rise(self, rise: float, rows: int) -> "Series | None":
        """The shortest end, of at least so many rows, over which the counter rose by this much."""
        for start in range(len(self) - rows, -1, -1):
            if self.values[-1] - self.values[start] >= rise:
                return self[start:]
        return None

    def without_largest_fall(self) -> "Series":
        """As if it had gone on there at the typical pace of the other rows."""
        rises = [after - before for before, after in pairwise(self.values)]
        widths = [end - start for start, end in pairwise(self.steps)]
        row = rises.index(min(rises))
        if rises[row] < 0:
            rises[row] = round(widths[row] * median(map(truediv, rises, widths)))
        return Series(self.steps, list(accumulate(rises, initial=self.values[0])))

    @property
    def width(self) -> int:
        return self.steps[-1] - self.steps[0]

    @property
    def rise(self) -> float:
        return self.line.slope * self.width

    @cached_property
    def line(self) -> Line:
        slope, intercept = linear_regression(self.steps, self.values)
        squares = sum((y - intercept - slope * x) ** 2 for x, y in zip(self.steps, self.values, strict=True))
        scatter = math.sqrt(squares / max(1, len(self) - 2))
        middle = fmean(self.steps)
        return Line(slope, intercept, scatter, scatter / math.sqrt(sum((x - middle) ** 2 for x in self.steps)))

    def is_flat(self, drift: float) -> bool:
        """No rise beyond `drift` or the noise, and no fresh high at the end."""
        noise = thresholds.SIGMAS * self.line.error * self.width
        return self.rise <= max(drift, noise) and self.values[-1] - max(self.values[: len(self) // 2]) <= drift

    def floor(self, drift: float) -> float:
        """The smallest rate that `is_flat` would not have passed, even with the noise against it."""
        noise = thresholds.SIGMAS * self.line.error
        return max(drift / self.width, noise) + noise

    def is_steady(self) -> bool:
        line = self.line
        if line.slope <= 0 or self.rise < thresholds.CLEARANCE * line.scatter:
            return False
        # A cache that has just filled leaves the last row under the line.
        if line.intercept + line.slope * self.steps[-1] - self.values[-1] > 2 * line.scatter + self.rise / 1000:
            return False
        return self._rises_throughout() and not self.is_fading()

    def is_fading(self) -> bool:
        """Welch's t-test on the slopes of its halves, which are the run's last two doublings."""
        middle = len(self) // 2
        early, late = self[: middle + 1].line, self[middle:].line
        return late.slope < (1 - thresholds.NEGLIGIBLE) * early.slope - math.hypot(early.error, late.error)

    def is_doubling(self, drift: float) -> bool:
        """Grows in jumps that double in size and spacing. That is no line, yet it has no end."""
        marks = [self._row_at(self.steps[-1] / 2**back) for back in range(thresholds.REPEATS + 1, -1, -1)]
        rises = [self.values[end] - self.values[start] for start, end in pairwise(marks)]
        least, most = thresholds.DOUBLING_RATIO
        if rises[0] < drift or not all(least <= later / max(1, earlier) <= most for earlier, later in pairwise(rises)):
            return False
        jumps = [after - before for before, after in pairwise(self.values[marks[-2] :])]
        return max(jumps) >= rises[-1] / 3 and min(jumps) >= -rises[-1] / 10

    def may_double_again(self, drift: float) -> bool:
        """Its last doubling has a lasting jump, about as large as all that the two before it gained."""
        late = self.doublings(1).values
        jump = max(min(late[row:]) - max(late[:row]) for row in range(1, len(late)))
        earlier = late[0] - self.doublings(3).values[0]
        least, most = thresholds.DOUBLING_RATIO
        return jump > drift and jump / most <= earlier <= jump * least

    def slope_range(self) -> tuple[float, float]:
        """The slowest and the fastest growth over any third of the rows."""
        marks = sorted({(len(self) - 1) * third // 3 for third in range(4)})
        slopes = [(self.values[b] - self.values[a]) / (self.steps[b] - self.steps[a]) for a, b in pairwise(marks)]
        return min(*slopes, self.line.slope), max(*slopes, self.line.slope)

    def longest_lull(self) -> int:
        """The most steps in a row with next to no rise."""
        longest = lull = 0
        for (start, before), (end, after) in pairwise(zip(self.steps, self.values, strict=True)):
            lull = 0 if after - before > self.line.slope * (end - start) / 2 else lull + end - start
            longest = max(longest, lull)
        return longest

    def _rises_throughout(self) -> bool:
        """A Mann-Kendall test on the windows' low points, which passing buffers and queues do not lift."""
        count = min(thresholds.WINDOWS, len(self))
        edges = [len(self) * index // count for index in range(count + 1)]
        windows = [self[start:end] for start, end in pairwise(edges)]
        return all(
            min(later.values) - min(earlier.values)
            >= thresholds.LEAST_SHARE * self.line.slope * (later.steps[0] - earlier.steps[0])
            for earlier, later in pairwise(windows)
        )

    def _row_at(self, step: float) -> int:
        return max(0, bisect_right(self.steps, step) - 1)
