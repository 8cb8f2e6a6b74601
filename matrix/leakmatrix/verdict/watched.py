"""Judges a program that was only watched, by the later half of the watch. No experiment can run there.

So only lost memory is a proved leak. Growth has stopped only if it was seen to stop, or has a limit that can be read.
"""

import signal
from functools import cached_property
from itertools import pairwise

from msgspec.structs import replace

from leakmatrix import units
from leakmatrix.experiments import Wait
from leakmatrix.samples import Counter, Samples
from leakmatrix.sightings import Watch
from leakmatrix.text import plural
from leakmatrix.verdict.held import is_allowed
from leakmatrix.verdict.judgement import Finding, Growth, Judgement, Verdict
from leakmatrix.verdict.steadiness import LEAST_POINTS, Curve
from leakmatrix.verdict.thresholds import DRIFT
from leakmatrix.verdict.watched_causes import HOUR, causes

SHORTEST_SECONDS, LONGEST_STRETCH = 3.0, 3
SHORTEST_PAUSE_SECONDS, LONGEST_PAUSE_SECONDS, ROWS_PER_WATCH = 0.1, 30.0, 64
START_UPS = 2.5
LOST_SECONDS, GROWING_SECONDS = 10.0, 40.0  # a watch that has found these ends no sooner
DRIFT_BYTES, DRIFT_SHARE = 256 << 10, 0.002  # a level RSS moves by this much, or by this share of itself
LEFT_OVER_SHARE = 0.25  # less than this is within the error of the rates
COUNTED = {Counter.DESCRIPTORS: "open files and sockets", Counter.THREADS: "threads", Counter.CHILDREN: "processes"}
LEAST_COUNT = 8
GPU_DRIFT_BYTES = DRIFT[Counter.DRIVER]
GRAVEST_FIRST = (Verdict.LEAK, Verdict.GROWING)
LOOK_LONGER = "A cache whose cap is in its code looks the same until it is full: to see that, raise --budget."


def judge_watch(samples: Samples) -> Judgement:
    return _Watched(samples).judgement()


def next_wait(samples: Samples) -> Wait | None:
    """Only growth is found before the budget is used. A budget that the user gave is there to see whether it stops."""
    if (samples.watch and samples.watch.has_ended) or _Watched(samples).is_decided():
        return None
    seconds = samples.traces[0].seconds[-1]
    pause = min(seconds / ROWS_PER_WATCH, seconds_allowed(samples) - seconds, LONGEST_PAUSE_SECONDS)
    return Wait(max(SHORTEST_PAUSE_SECONDS, pause))


def seconds_allowed(samples: Samples) -> float:
    """The default budget stretches for a process whose snapshots are slow, or that is slow to start."""
    longest = samples.budget * (1 if samples.is_budget_fixed else LONGEST_STRETCH)
    return longest if _lacks_snapshots(samples) else min(longest, max(samples.budget, _past_start_up(samples)))


def _past_start_up(samples: Samples) -> float:
    """From then on, the later half of the watch has none of the program's imports in it."""
    return START_UPS * samples.watch.imported_until if samples.watch else 0.0


def _lacks_snapshots(samples: Samples) -> bool:
    """Loss is counted from the second on."""
    return bool(samples.watch and samples.watch.snapshots <= LEAST_POINTS and not samples.watch.unread)


def seconds_to_limit(samples: Samples, judgement: Judgement) -> float | None:
    on_gpu = sum(each.per_step * 1000 * HOUR for each in judgement.growing if each.counter is Counter.DRIVER)
    watch, rate = samples.watch, round((judgement.bytes_per_hour or 0) - on_gpu)
    if not (watch and watch.limit and rate and judgement.verdict.keeps_growing):
        return None
    return max(0.0, HOUR * (watch.limit - (watch.used or samples.traces[0].counters[Counter.RSS][-1])) / rate)


class _Watched:
    def __init__(self, samples: Samples) -> None:
        self.samples, self.watch, self.trace = samples, samples.watch or Watch(), samples.traces[0]
        self.seconds = self.trace.seconds[-1] if self.trace.seconds else 0.0
        found = causes(self.watch.sightings, self.watch.limit or samples.memory_limit, self.memory[1])
        self.causes = [each.allowed() if is_allowed(each.first.holder, samples) else each for each in found]

    def curve(self, counter: Counter) -> Curve:
        return Curve(self.trace.seconds, self.trace.counters[counter])

    def rising(self, counter: Counter, least: float) -> float:
        """Its rate per second, if it keeps rising."""
        if counter not in self.trace.counters:
            return 0.0
        lately = self.curve(counter).since(self.seconds / 2)
        return lately.per_second if lately.keeps_rising(least) else 0.0

    @cached_property
    def memory(self) -> tuple[Counter, float]:
        """Mappings go on growing when the machine swaps and RSS cannot."""
        rates = ((counter, self.rising(counter, DRIFT_BYTES)) for counter in (Counter.RSS, Counter.MAPPED))
        return next((each for each in rates if each[1]), (Counter.RSS, 0.0))

    @cached_property
    def gpu_per_second(self) -> float:
        return self.rising(Counter.DRIVER, GPU_DRIFT_BYTES) if self.samples.driver_scope == "process" else 0.0

    @cached_property
    def on_gpu(self) -> Finding | None:
        rate = self.gpu_per_second
        reason = f"Its memory on the GPU grows by {units.size(rate * HOUR)} an hour."
        rates = {"bytes_per_step": rate / 1000, "bytes_per_hour": rate * HOUR}
        return Finding(verdict=Verdict.GROWING, reason=reason, evidence="trend", **rates) if rate else None  # type: ignore[arg-type]

    @cached_property
    def findings(self) -> list[Finding]:
        (counter, total), explained = self.memory, sum(cause.per_second for cause in self.causes)
        is_family = max(self.trace.counters.get(Counter.CHILDREN, [0])) > 0
        found = [cause.finding(total and max(total, explained), is_family) for cause in self.causes]
        left = total - explained
        if left > LEFT_OVER_SHARE * total and left * self.seconds / 2 >= DRIFT_BYTES:
            what = "Memory grows" if counter is Counter.RSS else "Address space that is not resident grows"
            rate = f"{units.size(left * HOUR)} an hour"
            reason = f"{rate}, {left / total:.0%} of the growth, is left over." if explained else f"{what} by {rate}."
            rates = {"bytes_per_step": left / 1000, "bytes_per_hour": left * HOUR}
            found.append(Finding(verdict=Verdict.GROWING, reason=reason, evidence="trend", **rates))  # type: ignore[arg-type]
        found += [self.on_gpu] if self.on_gpu else []
        found.sort(key=lambda finding: -(finding.bytes_per_hour or 0))
        for counted, noun in COUNTED.items():
            if per_second := self.rising(counted, LEAST_COUNT):
                reason = f"The number of {noun} grows by {units.number(per_second * HOUR)} an hour."
                found.append(Finding(verdict=Verdict.GROWING, reason=reason, evidence="trend"))
        return found

    def is_decided(self) -> bool:
        if self.seconds >= seconds_allowed(self.samples):
            return True
        if self.seconds < max(LOST_SECONDS, _past_start_up(self.samples)):
            return False
        plain = {cause.verdict for cause in self.causes if cause.rise >= DRIFT_BYTES / 4}
        if Verdict.LEAK in plain:
            return True
        is_closed = bool(self.watch.unread) and not self.watch.snapshots  # so that no cause will be named
        is_growing = any(each.verdict is Verdict.GROWING and each.evidence == "trend" for each in self.findings)
        is_known = (Verdict.GROWING in plain and bool(self.memory[1])) or (is_growing and is_closed)
        is_known |= bool(self.on_gpu)
        return is_known and self.seconds >= GROWING_SECONDS and not self.samples.is_budget_fixed

    def judgement(self) -> Judgement:
        if self.seconds < SHORTEST_SECONDS:
            reason = f"It was watched for only {units.duration(self.seconds)}."
            answer = self._ended() if self.watch.has_ended else self._undecided(reason)
        elif any(finding.verdict.keeps_growing for finding in self.findings):
            answer = self._growth()
        else:
            answer = self._ended() if self.watch.has_ended else self._doubt_about_gpu() or self._no_growth()
        is_blind = 0 < self.watch.snapshots <= LEAST_POINTS and not answer.holder and not self.watch.has_ended
        too_few = f"There was time for only {plural(self.watch.snapshots, 'snapshot')}, too few to find every cause."
        advice = " ".join(filter(None, [too_few * is_blind, answer.advice, *self.watch.unread]))
        findings = tuple(self.findings) if self.seconds >= SHORTEST_SECONDS else ()
        return replace(answer, advice=advice, steps=round(1000 * self.seconds), seconds=self.seconds, findings=findings)

    def _growth(self) -> Judgement:
        growing = [finding for finding in self.findings if finding.verdict.keeps_growing]
        lead = min(growing, key=lambda each: (GRAVEST_FIRST.index(each.verdict), each.evidence == "trend"))
        per_hour = sum(finding.bytes_per_hour or 0 for finding in growing)
        rates = dict([self.memory]) | {counter: self.rising(counter, LEAST_COUNT) for counter in COUNTED}
        rates[Counter.DRIVER] = self.gpu_per_second
        answer = Judgement(
            verdict=lead.verdict,
            reason=lead.reason,
            advice=self._advice(lead),
            bytes_per_step=per_hour / HOUR / 1000,
            bytes_per_hour=per_hour,
            place="driver" if lead is self.on_gpu else "host",
            growing=tuple(
                Growth(counter=counter, per_step=rate / 1000, low=rate / 1000, high=rate / 1000)
                for counter, rate in rates.items()
                if rate
            ),
            evidence=lead.evidence,
            holder=lead.holder,
        )
        if self.watch.has_ended:
            return replace(answer, reason=f"{answer.reason} {self._ended().reason}")
        if (left := seconds_to_limit(self.samples, answer)) is not None:
            what, limit = "the container" if self.watch.is_container else "it", units.size(self.watch.limit)
            when = f"At this pace {what} reaches {limit} in {units.duration(left)}." if left else f"It is past {limit}."
            return replace(answer, reason=f"{answer.reason} {when}")
        return answer

    def _advice(self, lead: Finding) -> str:
        if lead.evidence == "lost":
            return "Native code has lost it: an extension module, or a library. Nothing in Python can free it."
        if lead is self.on_gpu:
            return (
                "Look for tensors that are kept between requests. A framework's own pool counts too, until it is full."
            )
        if lead.evidence == "trend":
            unnamed = "The snapshots do not show who holds it. " * (self.watch.snapshots > LEAST_POINTS)
            return (unnamed if lead.bytes_per_hour else "") + LOOK_LONGER
        if lead.kept_by in (None, "workload"):
            return f"Remove what is no longer needed from it, or limit its size. {LOOK_LONGER}"
        keeper = "the standard library" if lead.kept_by == "python" else lead.kept_by
        return f"It belongs to {keeper}: look for a call that gives it something new each time. {LOOK_LONGER}"

    def _doubt_about_gpu(self) -> Judgement | None:
        if not self.watch.uses_gpu:
            return None
        if not self.samples.driver_scope:
            reason, advice = "It uses a GPU, whose memory could not be read.", "Run this where nvidia-smi works."
            return Judgement(verdict=Verdict.INCONCLUSIVE, reason=reason, advice=advice)
        if (rise := self.curve(Counter.DRIVER).since(self.seconds / 2).rise) <= GPU_DRIFT_BYTES:
            return None
        late = f"Memory on the GPU rose by {units.size(rise)} in the last {units.duration(self.seconds / 2)}"
        if self.samples.driver_scope == "process":
            return self._undecided(f"{late}, too unevenly to say whether it goes on.")
        reason, advice = f"{late}, and the driver does not say whose it is.", "Run this outside the container."
        return Judgement(verdict=Verdict.INCONCLUSIVE, reason=reason, advice=advice)

    def _no_growth(self) -> Judgement:
        if _lacks_snapshots(self.samples) and not self.findings:
            return self._undecided("RSS showed no steady growth, but a leak first fills memory that was free.")
        whole = self.curve(Counter.RSS)
        drift = max(DRIFT_BYTES, DRIFT_SHARE * whole.values[-1])
        per_second = self.memory[1]
        since = self.seconds / 2 if per_second else self._level_since(whole, drift)
        if since is None:
            risen = units.size(whole.since(self.seconds / 2).rise)
            late = f"Memory rose by {risen} in the last {units.duration(self.seconds / 2)}"
            return self._undecided(f"{late}, too unevenly to say whether it goes on.")
        level = whole.since(max(since, self.seconds / 2))
        floor = (max(drift, LEFT_OVER_SHARE * per_second * level.span) + level.dip) / level.span
        lead = f"No {'other' if per_second else 'lasting'} growth above {units.size(floor * HOUR)} an hour"
        if self.watch.uses_gpu:
            lead += f", or {units.size(GPU_DRIFT_BYTES / (self.seconds / 2) * HOUR)} on the GPU"
        reason, verdict = f"{lead}, in {units.duration(self.seconds)} of watching.", Verdict.CLEAN
        rise = round(level.floor[0] - whole.values[0])
        answer = Judgement(
            verdict=verdict,
            reason=reason,
            advice="To see a slower leak, raise --budget.",
            bytes_per_step=0.0,
            floor_bytes_per_step=floor / 1000,
        )
        if self.findings:
            first = self.findings[0]
            piles_up = first.bytes_per_step if first.verdict is Verdict.DEFERRED else 0.0
            answer = replace(answer, verdict=first.verdict, holder=first.holder, plateau_bytes=first.plateau_bytes)
            return replace(answer, reason=f"{reason} {first.reason}", bytes_per_step=piles_up)
        if since > self.seconds / 10:
            stopped = f"Memory grew by {units.size(rise)} in the first {units.duration(since)}, and then stayed level."
            return replace(answer, verdict=Verdict.BOUNDED, reason=f"{reason} {stopped}", plateau_bytes=rise)
        return answer

    def _level_since(self, whole: Curve, drift: float) -> float | None:
        """When it stopped rising, if that is long enough ago not to be just one more pause between bursts."""
        last_part = whole.since(self.seconds * 5 / 6)
        before = whole.values[: len(whole.values) - len(last_part.values) + 1]
        if whole.values[-1] > max(before) + drift:
            return None
        level = last_part.floor[0]
        rises, reached = [0.0], whole.floor[0]
        for seconds, floor in zip(whole.seconds, whole.floor, strict=True):
            if reached < min(floor, level) - drift / 4:
                rises.append(seconds)
                reached = floor
            if floor >= level - drift:
                break
        pause = max((after - before for before, after in pairwise(rises)), default=0.0)
        since = seconds
        return since if self.seconds - since >= max(self.seconds / 4, 2 * pause) else None

    def _undecided(self, reason: str) -> Judgement:
        budget = 4 * max(self.seconds, self.samples.budget)
        advice = f"Watch for longer, with --budget {budget:.0f}."
        return Judgement(verdict=Verdict.INCONCLUSIVE, reason=reason, advice=advice, suggested_budget=budget)

    def _ended(self) -> Judgement:
        code, after = self.watch.exit_code, f"after {units.duration(self.seconds)}"
        reason, advice = f"The program ended {after}.", "A program that ends by itself is a job for `leakmatrix check`."
        if code is None:
            advice = "Its own log may say why."
        elif code:
            how = f"with exit status {code}" if code > 0 else f"by signal {-code} ({signal.strsignal(-code)})"
            reason, advice = f"The program ended {after}, {how}.", "Its own output, above, may say why."
        return Judgement(verdict=Verdict.INCONCLUSIVE, reason=reason, advice=advice)
