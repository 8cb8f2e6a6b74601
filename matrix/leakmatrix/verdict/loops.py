"""Reads a program's own run: along which loops memory grows, and how each can rightly be stepped."""

import re
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from statistics import median_low
from typing import Literal

from leakmatrix.own_run import Container, Loop, OwnRun, Run, Step

# A heap moves by this much with nothing kept, and a rise of NOTABLE is worth a look whatever its shape.
NOISE, NOTABLE = 32 << 10, 1 << 20
# Less than this may all be warm-up, or set-up.
ENOUGH_PASSES, ENOUGH_SECONDS = 16, 5
# A run is cheap to repeat below this, and so is a pass below a quarter of it.
QUICK_SECONDS = 1.0
LAST_STRETCHES, MOST_SUBJECTS, MOST_STARTS = 4, 3, 3
TABLE_BYTES = 48  # what an entry takes of a list, set or dict, at most


@dataclass(frozen=True)
class Curve:
    run: Run
    is_by_time: bool = False

    @cached_property
    def points(self) -> list[tuple[int, int]]:
        """After the first pass, which brings the loop's working set."""
        return [(at, level) for at, level in zip(self.run.passes, self.run.levels, strict=True) if at]

    @property
    def passes(self) -> int:
        return self.points[-1][0] if self.points else 0

    @cached_property
    def rate(self) -> float:
        """What most of the last stretches gained for each pass."""
        stretches = list(pairwise(self.points))[-LAST_STRETCHES:]
        rates = [(after - before) / (end - start) for (start, before), (end, after) in stretches]
        return max(0.0, median_low(rates)) if rates else 0.0

    @property
    def late_gain(self) -> int:
        late = [level for at, level in self.points if 2 * at >= self.passes]
        return max(late[-2:]) - late[0] if late else 0

    @property
    def gain(self) -> int:
        return max(level for _, level in self.points) - self.points[0][1] if self.points else 0

    @property
    def rises(self) -> bool:
        return self.rate > 0 or self.late_gain > NOTABLE or any(each.kind != "numbers" for each in self.run.containers)

    @property
    def grows(self) -> bool:
        """Steadily and to its end, by more than warm-up would."""
        is_named = any(each.kind != "numbers" and 2 * each.gained >= ENOUGH_PASSES for each in self.run.containers)
        is_large = self.rate * self.passes / 2 > NOISE and self.rate > 2 * self._rate_of_numbers
        is_large &= not self.is_warming_up
        return self.rate > 0 and self.passes >= ENOUGH_PASSES and (is_named or (is_large and self.is_long_enough))

    @property
    def is_warming_up(self) -> bool:
        """A steady rise gains twice as much in each doubling of the run. This gains little, and less than it did."""
        quarter, half = (next((level for at, level in self.points if part * at >= self.passes), 0) for part in (4, 2))
        return self.late_gain < min(NOTABLE, half - quarter)

    @property
    def is_long_enough(self) -> bool:
        return self.passes >= (1000 * ENOUGH_SECONDS if self.is_by_time else ENOUGH_PASSES)

    @property
    def is_flat(self) -> bool:
        return self.late_gain <= NOISE + self._rate_of_numbers * self.passes

    @property
    def late_start(self) -> int:
        """The pass by which growth had begun, if that was late in the run."""
        warm = [(at, level) for at, level in self.points if at * ENOUGH_PASSES >= self.passes]
        flat = [at for at, level in warm if level - warm[0][1] <= max(NOISE, self.late_gain / 100)]
        later = [at for at, _ in warm[:-1] if at > flat[-1]]
        is_late = self.late_gain > NOTABLE and flat[-1] > max(ENOUGH_PASSES, 2 * warm[0][0])
        return (later or flat[-1:])[0] if is_late else 0

    @property
    def is_given_back(self) -> bool:
        after = self.run.next_start
        return after is not None and self.rises and after - self.points[0][1] < self.gain / 2

    @property
    def _rate_of_numbers(self) -> float:
        records = (each for each in self.run.containers if each.kind == "numbers")
        return sum(each.gained * (each.item_bytes + TABLE_BYTES) for each in records) / max(1, self.passes)


def curve_of(loop: Loop) -> Curve:
    """Of its longest run; of equals, the last one that another followed."""
    curves = [Curve(run) for run in reversed(loop.runs)] or [Curve(Run())]
    longest = max(curve.passes for curve in curves)
    return max(curves, key=lambda curve: (2 * curve.passes >= longest, curve.run.next_start is not None))


@dataclass(frozen=True)
class Loops:
    own: OwnRun

    def subjects(self, chosen_line: int) -> list[Loop | None]:
        """What to measure, likeliest first. None stands for the program as a whole."""
        if chosen_line:
            return [each for each in self.own.loops if each.place == (self.own.file, chosen_line) and each.passes]
        main = self._main()
        rising = [each for each in self._tops if curve_of(each).rises and (each is main or self._is_worth_a_look(each))]
        rising.sort(key=lambda each: -curve_of(each).late_gain)
        # Loops that run side by side see the same growth.
        apart = [each for each in rising if each is main or not (main and _overlap(each, main))]
        found = [*apart[: MOST_SUBJECTS - 1], *([] if main in apart[: MOST_SUBJECTS - 1] else [main])]
        return [each and self._innermost(each) for each in found]

    def does_its_work_elsewhere(self, subjects: list[Loop | None]) -> bool:
        """As in a comprehension or a library's loop, when its own loops are a few quick passes."""
        minor = [each for each in subjects if each and each.passes < ENOUGH_PASSES]
        elsewhere = self.own.seconds - sum(each.seconds for each in minor)
        is_most = elsewhere > max(0.9 * self.own.seconds, QUICK_SECONDS / 200)
        return minor == subjects and is_most and self.own.seconds < ENOUGH_SECONDS

    def ways_to_step(self, loop: Loop | None, *, is_confined: bool, is_sandboxed: bool) -> list[Step]:
        """Each is tried if the steps of the one before run out. None may repeat a real effect, except that the user
        asks for that with an endless loop, or with a count and --network."""
        own = self.own
        is_harmless = is_sandboxed or not own.has_effects
        may_rerun = is_confined and own.has_ended
        whole = [Step(unit="run", more="rerun")] * may_rerun
        if loop is None:
            skip, imports = Curve(own.timeline).late_start, (own.modules, own.import_seconds)
            by_time = is_confined and own.seconds > ENOUGH_SECONDS if own.has_ended else is_harmless
            return [Step(unit="time", skip=skip, after_imports=imports)] * by_time + whole
        outer, skip = self._outermost(loop), curve_of(loop).late_start if loop.starts == 1 else 0
        feeder = next((each for each in self._inside(outer) if each.yields and each.starts == 1), None)
        ends = not (outer.is_running and "endless" in (outer.source, feeder and feeder.source))

        def passes(more: Literal["", "count", "restart", "rerun"], of: Loop = outer) -> Step:
            return Step(unit="pass", loop=loop.place, outer=of.place, more=more, ends=ends, skip=skip)

        if not ends:
            return [passes("")]
        counters = [each for each in (outer, feeder) if each and each.source == "count"][:1]
        ways = [passes("count", each) for each in counters if not each.yields or each is feeder]
        if own.has_effects:
            return ways * is_harmless
        if outer.is_running and not ways:
            return [passes("")]
        if is_confined and outer.source in ("count", "indexes", "items") and not outer.yields:
            ways.append(passes("restart"))
        # A new run empties the program's own containers, so they would make a sawtooth of its passes.
        is_sawtooth = curve_of(outer).run.containers and curve_of(outer).gain > NOISE
        if may_rerun and not (is_sawtooth and own.seconds > QUICK_SECONDS):
            ways += whole if is_sawtooth else [passes("rerun")]
        return ways + [passes("")] * (is_confined and loop.passes >= ENOUGH_PASSES and not may_rerun)

    def why_it_is_kept(self, loop: Loop, holder: str) -> str:
        """Why the program means to hold this, if it does. `holder` is a path."""
        outer, names = self._outermost(loop), set(re.findall(r"(\w+)(?![\w(])", holder))
        if names.intersection([*loop.ends_by, *outer.ends_by]):
            return "whose length ends the loop"
        is_preparing = outer.is_in_constructor or self._is_followed_by_work(outer)
        is_used = names.intersection(outer.used_elsewhere if is_preparing else outer.used_after)
        return "which the program goes on to use" if is_used and self.own_passes(loop) else ""

    def has_grown(self, loop: Loop) -> bool:
        return curve_of(loop).rises and loop.passes >= ENOUGH_PASSES and not self._is_set_up(loop)

    def own_passes(self, loop: Loop) -> int | None:
        """How many it gets when nothing stops the program, if that is known."""
        outer = self._outermost(loop)
        if not outer.is_running:
            return loop.passes
        around = 1 if loop is outer or loop.parent is None else self.own_passes(self.own.loops[loop.parent])
        return loop.length * around if loop.length and around else None

    def given_back(self) -> list[tuple[Loop, Container | None]]:
        """The loops whose growth is gone when they start again, each with its holder."""
        found: list[tuple[Loop, Container | None]] = []
        for loop in self.own.loops:
            curve = curve_of(loop)
            holder = main_container(curve)
            is_notable = (holder and holder.kind == "graph") or (
                curve.gain > (NOISE if holder else NOTABLE) and curve.grows
            )
            if curve.is_given_back and is_notable and not loop.yields:
                found.append((loop, holder))
        return found

    @cached_property
    def _tops(self) -> list[Loop]:
        """The loops that no other loop repeats or is fed by."""
        free = (each for each in self.own.loops if not self._is_nested(each) and each.starts <= MOST_STARTS)
        return [each for each in free if each.passes and not (each.is_event_loop or curve_of(each).is_given_back)]

    def _main(self) -> Loop | None:
        """The one that does the program's work: of those that take most of its time, the one with most passes."""
        own = self.own
        working = [each for each in self._tops if not self._is_set_up(each)]
        working = [each for each in working if not each.only_prints] or [
            each for each in working if each.source == "items" and each.length is None
        ]
        longest = max((each.seconds for each in working), default=0)
        if not working or (own.seconds > QUICK_SECONDS and not own.has_ended and longest < own.seconds / 10):
            working = [each for each in working if each.is_running]
        elif own.seconds - max(each.began + each.seconds for each in working) > max(QUICK_SECONDS, longest):
            working = []
        long = (each for each in working if 2 * each.seconds >= longest or each.is_running)
        # A consumer is a queue's length behind its producer.
        main = max(long, key=lambda each: each.passes * (1.1 if each.is_in_main_thread else 1), default=None)
        if main and not (main.is_running and main.passes < ENOUGH_PASSES and self._busy_event_loop):
            return main
        return self._busy_event_loop

    @property
    def _busy_event_loop(self) -> Loop | None:
        """The turns of an idle one would never come."""
        running = (each for each in self.own.loops if each.is_event_loop and each.is_running and each.starts == 1)
        return next((each for each in running if each.passes > ENOUGH_PASSES**2 * each.seconds), None)

    def _is_set_up(self, loop: Loop) -> bool:
        holder = main_container(curve_of(loop))
        is_preparing = loop.is_in_constructor or self._is_followed_by_work(loop)
        return bool(is_preparing and holder and holder.kind != "graph" and self.why_it_is_kept(loop, holder.path))

    def _is_worth_a_look(self, loop: Loop) -> bool:
        """A few passes that start threads or build layers rise too."""
        is_cheap = self.own.has_ended and self.own.seconds < QUICK_SECONDS and not curve_of(loop).run.containers
        return not self._is_set_up(loop) and (loop.passes >= ENOUGH_PASSES or (is_cheap and not loop.only_prints))

    def _is_followed_by_work(self, loop: Loop) -> bool:
        end = loop.began + loop.seconds
        later = any(each.began > end and not each.only_prints for each in self._tops)
        return not loop.is_running and (later or self.own.seconds - end > max(QUICK_SECONDS, loop.seconds))

    def _innermost(self, loop: Loop) -> Loop:
        """An inner loop is the step if the growth is its own, or if this one's passes are too few or too slow."""
        curve = curve_of(loop)
        for inner in sorted(self._inside(loop), key=lambda each: (-curve_of(each).late_gain, -each.seconds)):
            its, each_pass = curve_of(inner), inner.passes / max(1, loop.passes)
            if inner.yields or inner.only_prints or its.is_given_back or each_pass < ENOUGH_PASSES / 4:
                continue
            is_its_growth = its.rate > 0 and (curve.passes < 3 or its.rate * each_pass > curve.rate / 2 > 0)
            is_slow = loop.seconds > loop.passes * QUICK_SECONDS / 4 and 2 * inner.seconds > loop.seconds
            if is_its_growth or (is_slow and curve.late_gain <= NOISE):
                return self._innermost(inner)
        return loop

    def _outermost(self, loop: Loop) -> Loop:
        parent = None if loop.parent is None else self.own.loops[loop.parent]
        return self._outermost(parent) if parent and (self._is_nested(loop) or parent.passes == 1) else loop

    def _inside(self, loop: Loop) -> list[Loop]:
        number = self.own.loops.index(loop)
        return [each for each in self.own.loops if each.parent == number and self._is_nested(each)]

    def _is_nested(self, loop: Loop) -> bool:
        """One that is still in its first run may be a task beside the other, or an epoch that has yet to end."""
        return loop.parent is not None and (loop.starts > 1 or loop.yields or not loop.is_running)


def _overlap(one: Loop, other: Loop) -> bool:
    return one.began < other.began + other.seconds and other.began < one.began + one.seconds


def main_container(curve: Curve) -> Container | None:
    order = ("graph", "objects", "numbers")
    return min(curve.run.containers, key=lambda each: order.index(each.kind), default=None)
