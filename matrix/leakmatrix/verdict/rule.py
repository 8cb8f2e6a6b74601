"""The rule: from samples to a verdict, or to the experiment that would settle it. Nothing else decides.

A scan proves a loss. An experiment tests a holder; one with a limit is then kept out of the counters, and the rule
starts again on what is left. For the rest, the run is doubled until its growth either stops or outlasts our patience.
"""

from dataclasses import dataclass
from functools import cached_property

from leakmatrix.experiments import Advance, Experiment, Pause, ScanHeap, SkipMinutes, TakeCensus, Trim
from leakmatrix.samples import Counter, Samples, Trace
from leakmatrix.verdict import conclusions, horizons, lookalikes, lost, pacing, thresholds
from leakmatrix.verdict.curves import GROWTH_ROWS, Curves
from leakmatrix.verdict.held import Depth, Holding
from leakmatrix.verdict.judgement import Judgement
from leakmatrix.verdict.programs import judge_program
from leakmatrix.verdict.watched import judge_watch, next_wait

Decision = Judgement | Experiment


def what_next(samples: Samples) -> Decision:
    """For a measurement that is under way."""
    if samples.outside:
        return next_wait(samples) or judge_watch(samples)
    return _Rule(samples, is_live=True).decide()


def judge(samples: Samples) -> Judgement:
    """For one that has ended. Each experiment that it lacks is left out, as if it could not be run."""
    if samples.outside:
        return judge_watch(samples)
    return judge_program(samples, samples.own_run, _judge_steps) if samples.own_run else _judge_steps(samples)


def _judge_steps(samples: Samples) -> Judgement:
    decision = _Rule(samples, is_live=False).decide()
    assert isinstance(decision, Judgement)
    return decision


@dataclass
class _Rule:
    samples: Samples
    is_live: bool

    @property
    def trace(self) -> Trace:
        return self.samples.stages[-1]

    @cached_property
    def curves(self) -> Curves:
        return Curves(self.samples, self.trace)

    @cached_property
    def holding(self) -> Holding:
        return Holding(self.curves)

    @property
    def can_experiment(self) -> bool:
        return self.is_live and not self.trace.interrupted

    @property
    def can_inspect(self) -> bool:
        return self.can_experiment and self.samples.can_inspect

    def decide(self) -> Decision:
        samples = self.samples
        if samples.failure:
            return conclusions.failed(samples, samples.failure)
        # One step even if setup took the budget: a probe that cannot step is an error, not a matter of time.
        if self.can_experiment and len(self.trace.steps) < 2:
            return Advance(len(self.trace.steps))
        if not samples.traces or len(self.trace.steps) < 2:
            return conclusions.undecided(samples)
        return self._if_lost() or self._if_growing() or self._if_flat() or self._more_steps() or self._out_of_time()

    def _if_lost(self) -> Decision | None:
        trace = self.trace
        if loss := lost.proven_loss(self.curves):
            has_company = loss.leaves_growth_unexplained(trace)
            if has_company and (experiment := self._about_holders()):
                return experiment
            lacks_rate = (has_company or loss.is_seldom) and self.depth < Depth.HELD
            return (self._more_steps() if lacks_rate else None) or self._keeps_growing()
        if self.can_inspect and lost.is_time_for_a_round(trace):
            return ScanHeap(is_first=True)
        if self.can_inspect and lost.is_losing(trace):
            steps = lost.next_scan_step(trace) - trace.steps[-1]
            return self._more_steps(steps) if steps > 0 else ScanHeap(is_first=False)
        return None

    def _if_growing(self) -> Decision | None:
        is_unexplained = self.depth >= Depth.HELD and len(self.holding.censuses) == 2 and self.holding.is_unexplained
        if is_unexplained and self.can_inspect and lost.may_have_been_missed(self.curves):
            return ScanHeap(is_first=True)
        if experiment := self._about_holders():
            return experiment
        is_proved = self.depth is Depth.HELD and any(suspect.is_leak for suspect in self.holding.suspects)
        return self._keeps_growing() if is_proved or self.depth is Depth.LONG else None

    @cached_property
    def depth(self) -> Depth:
        samples, curves = self.samples, self.curves
        if curves.runaway:
            return Depth.LONG
        if not curves.rises:
            return Depth.NONE
        if not horizons.has_reached(thresholds.FLAT, samples):
            # An allowed holder is weighed at every reading, which is cheap only while it is small.
            return Depth.FIRST if samples.allow and not samples.restrained else Depth.NONE
        if not horizons.has_reached(thresholds.HELD, samples) or curves.has_just_filled_a_cache():
            is_soon = horizons.seconds_to(thresholds.HELD, samples) < 2 * horizons.progress(samples)[1]
            return Depth.NONE if is_soon and not self.holding.censuses else Depth.FIRST
        horizon = horizons.long(curves.has_grown_little())
        return Depth.LONG if horizons.has_reached(horizon, samples) or not self._more_steps() else Depth.HELD

    def _about_holders(self) -> Experiment | None:
        trace = self.trace
        if not self.depth or not self.can_experiment:
            return None
        if not self.holding.censuses:
            if Depth.LONG > self.depth <= max((census.depth for census in trace.censuses), default=0):
                return None
            if trace.thorough_step != trace.steps[-1] and (self.can_inspect or self.depth is Depth.LONG):
                return Advance(1, thorough=True)
        return self.holding.next_experiment(self.depth) if self.can_inspect and not trace.near_limit else None

    def _keeps_growing(self) -> Decision:
        samples, trace = self.samples, self.trace
        shared = {Counter.DRIVER: samples.driver_scope == "device", Counter.MEMORY_FILES: samples.shares_shm}
        is_proved = lost.proven_loss(self.curves) or self.holding.suspects
        if not is_proved and (counter := next(filter(shared.get, self.curves.rises), None)):
            if self.can_experiment and trace.idle_drift is None:
                return Pause(counter, max(1.0, min(horizons.longest_flat(), trace.seconds[-1] / 2)))
            if trace.idle_drift != 0:
                return conclusions.shared_with_others(self.curves, counter)
        has_room = self.can_experiment and not (self.curves.runaway or trace.near_limit)
        return (lookalikes.next_burst(samples, trace) if has_room else None) or conclusions.keeps_growing(self.curves)

    def _if_flat(self) -> Decision | None:
        is_decided = self.can_experiment and self.curves.is_flat_for_long_enough()
        return self._not_a_leak() if is_decided else None

    def _out_of_time(self) -> Decision:
        samples, curves, trace = self.samples, self.curves, self.trace
        is_losing = lost.is_losing(trace) and trace.scans[-1].blocks >= 2 * lost.LOST_BLOCKS
        is_level = (
            (curves.is_flat() or curves.is_settling()) and not horizons.awaits_the_clock(samples) and not is_losing
        )
        if is_level and horizons.is_long_enough_for_an_answer(samples):
            return self._not_a_leak()
        return conclusions.undecided(samples)

    def _not_a_leak(self) -> Decision:
        samples, trace = self.samples, self.trace
        if self.can_experiment:
            if trace.trimmed is None:
                return Trim()
            if burst := lookalikes.next_burst(samples, trace):
                return burst
        has_census = trace.censuses and trace.censuses[-1].after_row == len(trace.steps) - 1
        if self.can_inspect and not has_census and not samples.restrained and lookalikes.has_filled_the_heap(trace):
            return TakeCensus()
        if self.can_inspect and samples.is_confined and trace.growth_per_skipped_minute is None:
            return SkipMinutes()
        return conclusions.not_a_leak(self.curves)

    def _more_steps(self, at_most: int | None = None) -> Advance | None:
        samples, trace = self.samples, self.trace
        if not self.can_experiment or trace.near_limit:
            return None
        left = horizons.seconds_left(samples)
        # The steps of an experiment on a holder add no rows, so it takes new ones to see the growth again.
        was_growing = self.curves.rises or trace.limits or lost.is_losing(trace)
        if left <= 0 and (was_growing or self.curves.is_worth_more_time()):
            left = horizons.seconds_left(samples, extended=True)
        if samples.restrained:
            # The experiment that restrained a holder is finished even past the budget.
            is_over = left <= 0 and len(trace.steps) > 2 * GROWTH_ROWS
            steps = 0 if is_over else pacing.even_batch(samples)
        else:
            steps = pacing.next_batch(trace, left, samples.memory_limit) if left > 0 else 0
            if at_most is None and samples.can_inspect and trace.steps[-1] < thresholds.FIRST_SCAN[0]:
                at_most = thresholds.FIRST_SCAN[0] - trace.steps[-1]
        return Advance(min(steps, at_most or steps)) if steps else None
