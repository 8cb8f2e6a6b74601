"""Looks for a holder's limit by experiment: does it drain, do its entries expire, does a number cap it?"""

import math
import time
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

import msgspec
from msgspec.structs import replace

from leakmatrix.experiments import FindLimit
from leakmatrix.measure.link import ProbeFailed
from leakmatrix.measure.process import MeasuredProcess
from leakmatrix.measure.protocol import Study
from leakmatrix.samples import Limit

PATIENCE_SECONDS = 120.0
POLL_SECONDS, QUIET_SECONDS, DRAIN_SECONDS = 0.1, 1.0, 20.0
LIFETIMES = (62.0, 620.0, 3720.0, 89_280.0)  # a minute, ten, an hour and a day, with a margin for late timers
# A holder has stopped if it gains under this share of what it did.
STOPPED_SHARE = 0.25
# Entries do not all expire if each of so many lifetimes leaves this share of them behind.
LIFETIMES_IN_A_ROW, LEFT_SHARE = 4, 0.01
# What may stay in a holder that has emptied: work in progress, and entries that it started with.
FEW_ENTRIES, FEW_SHARE = 16, 0.002
# Smaller numbers are changed only one at a time, and only if they are compared.
LARGE_NUMBER, MOST_SINGLES = 1000, 8
# The first dose must let it grow for this many windows, and the second is this much larger.
DOSE_WINDOWS, SECOND_DOSE = 12, 1.5

Factors = Mapping[str, float]


class Undecided(Exception):
    """Its text says why."""


@dataclass
class LimitSearch:
    """The caller puts the numbers back. `step` raises `Undecided` when the process has no room for more."""

    process: MeasuredProcess
    asked: FindLimit
    step: Callable[[int], None]
    skip: Callable[[float], None]
    in_force: Factors  # for other holders
    line: str | None = None
    gain: float = 0.0  # in a window of steps, as it is written
    size: float = 0.0  # after the last window
    keepers: int = 0  # the processes that have the holder
    deadline: float = field(default_factory=lambda: time.monotonic() + PATIENCE_SECONDS)

    def run(self) -> Limit:
        try:
            limit = self._search()
        except Undecided as why:
            limit = Limit(kind="untested", note=str(why))
        return replace(limit, path=self.asked.path, line=self.line, is_final=self.asked.is_final)

    def _search(self) -> Limit:
        if self.asked.may_tamper:
            self._ask("watch", path=self.asked.path)
            self._window()
        self._ask("scale", factors={})
        studies = msgspec.convert(self._ask("study", path=self.asked.path), list[Study])
        self._scale(())
        self.line = next((study.line for study in studies if study.line), None)
        if any(study.has_other_threads for study in studies) and self._empties(QUIET_SECONDS, DRAIN_SECONDS):
            return Limit(kind="queue")
        if not self.asked.is_final:
            return Limit(kind="untested")
        if self.asked.may_tamper:
            self._size()
            gains = self._gain(), self._gain()
            self.gain = sum(gains) / 2
            if min(gains) <= STOPPED_SHARE * max(gains):
                raise Undecided("it grows too seldom for an experiment")
            compared = {
                name: flag for each in studies for name, flag in each.numbers.items() if name not in self.in_force
            }
            if limit := self._expiry() or self._cap(compared):
                return limit
        if any(study.may_be_reaped for study in studies):
            if self._empties(LIFETIMES[0], LIFETIMES[0]):
                return Limit(kind="janitor", seconds=LIFETIMES[0])
            raise Undecided("a sleeping thread may yet remove its entries, though none did within a minute")
        if not self.asked.may_tamper:
            raise Undecided("experiments run only in the sandbox, and without --network")
        return Limit(kind="none")

    def _empties(self, quiet_seconds: float, most_seconds: float) -> bool:
        """With no steps: whether it runs empty, or is still doing so when the time is up."""
        first = lowest = self._size()
        started = fell_at = time.monotonic()
        while (now := time.monotonic()) < fell_at + quiet_seconds:
            if now > started + most_seconds:
                return now < fell_at + QUIET_SECONDS
            self.process.link.sleep(POLL_SECONDS)
            if (size := self._size()) < lowest:
                lowest, fell_at = size, time.monotonic()
                if size <= min(first / 4, max(FEW_ENTRIES, FEW_SHARE * first)):
                    return True
        return False

    def _expiry(self) -> Limit | None:
        """Entries must leave: a holder also stops when, say, a token has expired and every step fails."""
        found = None
        for seconds in LIFETIMES:
            before = self.size
            self.skip(seconds)
            if self._gain() <= STOPPED_SHARE * self.gain and self._evicts(before):
                found = Limit(kind="expiry", seconds=seconds, is_partial=self._some_outlive(seconds))
                if not found.is_partial:
                    break
        return found

    def _some_outlive(self, seconds: float) -> bool:
        """Whether each lifetime leaves a part of its entries behind. Leaving all is a sweep that is not yet due."""
        for lifetime in range(1 + LIFETIMES_IN_A_ROW):  # the first starts with more than one window's entries
            before = self.size
            self.skip(seconds)
            self._gain()
            if lifetime and not LEFT_SHARE * self.gain < self.size - before < (1 - STOPPED_SHARE) * self.gain:
                return False
        return True

    def _cap(self, compared: Mapping[str, bool]) -> Limit | None:
        """All large numbers together, as a model of the code at a smaller scale; then each alone."""
        numbers = {name: value for each in self._ask("settings", names=list(compared)) for name, value in each.items()}
        least = min(LARGE_NUMBER, self.size)
        large = {name: value for name, value in numbers.items() if value >= least}
        singles = [name for name in numbers if name in large or compared[name]] if len(numbers) > 1 or not large else []
        singles.sort(key=lambda name: (not compared[name], -numbers[name]))
        for group in filter(None, [large, *({name: numbers[name]} for name in singles[:MOST_SINGLES])]):
            try:
                if limit := self._cap_by(group, must_evict=group is not large and bool(large)):
                    return limit
            except ProbeFailed as failed:
                if failed.failure.kind != "raised":
                    raise
                self._scale(())
                self._gain()  # a script does not survive an exception, and raises it again
        return None

    def _cap_by(self, group: Mapping[str, float], *, must_evict: bool) -> Limit | None:
        before, names = max(1, self.size), list(group)
        tiny = min(1 / max(group.values()), 1 / before)
        if not self._stops(names, tiny):
            # Entries that expire may be swept only once in so many steps.
            expiry = self._expiry() if self.size < before / 2 else None
            if not (expiry and expiry.seconds and self._expires_at_a_larger_dose(group, expiry.seconds)):
                return None
            return replace(expiry, factors=dict.fromkeys(names, tiny))
        for name in group:
            if (rest := [other for other in names if other != name]) and self._stops(rest, tiny):
                names = rest
        full = self._size_when_full(names, max(group[name] for name in names), must_evict=must_evict)
        return Limit(kind="cap", entries=full, factors=dict.fromkeys(names, tiny)) if full else None

    def _expires_at_a_larger_dose(self, group: Mapping[str, float], seconds: float) -> bool:
        """A number that times the sweep leaves the lifetime as it is. One that is the lifetime stretches it."""
        largest = max(group.values())
        steps = math.ceil(min(largest, max(LIFETIMES[0] + 2, self.process.steps / 4)))
        self._scale(group, steps / largest)
        self._gain(steps)
        self.skip(seconds)
        return self._gain(steps) <= STOPPED_SHARE * self.gain * steps / self.asked.window

    def _stops(self, names: Iterable[str], factor: float) -> bool:
        self._scale(names, factor)
        return self._gain() <= STOPPED_SHARE * self.gain and self._gain() <= STOPPED_SHARE * self.gain

    def _size_when_full(self, names: list[str], largest: float, *, must_evict: bool) -> float | None:
        """A limit lets it grow again and stop at a size in proportion. A switch only turns the growth on or off."""
        least = max(DOSE_WINDOWS * self.gain, self.size + 3 * self.gain)
        factor = least / largest if largest > least else 1 / least
        while (peak := self._fill(names, factor, 3 * least)) is not None and peak < least - 2 * self.gain:
            if factor >= 1:
                return None
            factor = min(1.0, factor * math.sqrt(2))
        if peak is None:
            return None
        power = 1
        if factor * SECOND_DOSE < 1 and peak / factor <= self.asked.most:  # or it is too large whatever the power
            higher = self._fill(names, factor * SECOND_DOSE, 3 * peak)
            if higher is None or (power := round(math.log(higher / peak, SECOND_DOSE))) < 1:
                return None
        if not self._evicts(peak):
            # It may only be in a pause that the number times.
            steps = min(self.process.steps, math.ceil(largest * factor * SECOND_DOSE))
            if must_evict or self._gain(steps) > STOPPED_SHARE * self.gain * steps / self.asked.window:
                return None
        return peak / factor**power

    def _fill(self, names: list[str], factor: float, most: float) -> float | None:
        """The size at which it stops, or None if it passes `most`."""
        self._scale(names, factor)
        size = self.size
        while (gain := self._gain()) > STOPPED_SHARE * self.gain:
            size += gain
            if size > most:
                return None
        return size + max(0, gain)

    def _evicts(self, earlier_size: float) -> bool:
        """Whether entries have left since it had that size, or new ones come in while it stays level."""
        marks, gain = self._ask("mark", path=self.asked.path), self._gain()
        is_level = gain <= FEW_SHARE * self.gain
        return self.size < earlier_size or (is_level and marks != self._ask("mark", path=self.asked.path))

    def _gain(self, steps: int = 0) -> float:
        before = self.size
        self._window(steps)
        return self._size() - before

    def _window(self, steps: int = 0) -> None:
        if time.monotonic() > self.deadline:
            raise Undecided("the steps are too slow for an experiment")
        self.step(steps or self.asked.window)

    def _size(self) -> float:
        sizes: list[int] = self._ask("size", path=self.asked.path)
        if min(sizes, default=-1) < 0:
            raise Undecided("its size cannot be measured here")
        # A server may replace a worker that an experiment upsets. That would look as if the holder had emptied.
        keepers = sum(self._ask("has", path=self.asked.path))
        if keepers < self.keepers:
            raise Undecided("a process that held it ended during an experiment")
        self.size, self.keepers = sum(sizes), keepers
        return self.size

    def _scale(self, names: Iterable[str], factor: float = 1.0) -> None:
        self._ask("scale", factors={**self.in_force, **dict.fromkeys(names, factor)})

    def _ask(self, action: str, **arguments: object) -> list[Any]:
        self.process.allow(PATIENCE_SECONDS)
        return self.process.inspect("holder", action=action, arguments=arguments)
