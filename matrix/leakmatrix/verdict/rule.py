"""The rule: from samples to a verdict, or to the experiment that would settle it. Nothing else decides."""

from dataclasses import dataclass
from functools import cached_property

from leakmatrix.experiments import Advance, Experiment, Pause, ScanHeap, SkipMinutes, Start, TakeCensus, Trim
from leakmatrix.samples import COUNTS, Counter, Samples, Trace
from leakmatrix.verdict import causes, conclusions, horizons, lost, pacing, thresholds
from leakmatrix.verdict.curves import Curves
from leakmatrix.verdict.held import Holding
from leakmatrix.verdict.model import Judgement
from leakmatrix.verdict.programs import judge_program

Decision = Judgement | Experiment


def what_next(samples: Samples) -> Decision:
    """For a measurement that is under way."""
    return _Rule(samples, is_live=True).decide()


def judge(samples: Samples) -> Judgement:
    """For one that has ended. Each experiment that it lacks is left out, as if it could not be run."""
    return judge_program(samples, samples.own_run, _judge_steps) if samples.own_run else _judge_steps(samples)


def _judge_steps(samples: Samples) -> Judgement:
    decision = _Rule(samples, is_live=False).decide()
    assert isinstance(decision, Judgement)
    return conclusions.with_findings(decision)


@dataclass
class _Rule:
    samples: Samples
    is_live: bool

    @property
    def trace(self) -> Trace:
        return self.samples.traces[0]

    @cached_property
    def curves(self) -> Curves:
        return Curves(self.samples, self.trace)

    @property
    def can_experiment(self) -> bool:
        """In the first process."""
        return self.is_live and len(self.samples.traces) == 1 and not self.trace.interrupted

    @property
    def can_inspect(self) -> bool:
        return self.can_experiment and self.samples.can_inspect

    def decide(self) -> Decision:
        samples = self.samples
        if samples.failure:
            return conclusions.failed(samples, samples.failure)
        if self.is_live and not samples.traces:
            return Start()
        # One step even if setup took the budget: a probe that cannot step is an error, not a matter of time.
        if self.is_live and len(samples.traces[-1].steps) < 2:
            return Advance(len(samples.traces[-1].steps))
        if not samples.traces or len(self.trace.steps) < 2:
            return conclusions.inconclusive(samples, "The budget ended before the first step.")
        return self._if_lost() or self._if_growing() or self._if_flat() or self._more_steps() or self._out_of_time()

    def _if_lost(self) -> Decision | None:
        if loss := lost.proven_loss(self.curves):
            lacks_rate = loss.is_seldom or loss.leaves_growth_unexplained(self.trace)
            is_open = lacks_rate and not self.curves.has_outgrown_caches()
            return (self._more_steps() if is_open else None) or self._unless_contradicted(
                conclusions.lost(self.curves, loss)
            )
        if not self.can_inspect:
            return None
        if lost.is_time_for_a_round(self.trace):
            return ScanHeap(is_first=True)
        if lost.is_losing(self.trace):
            steps = lost.next_scan_step(self.trace) - self.trace.steps[-1]
            return self._more_steps(steps) if steps > 0 else ScanHeap(is_first=False)
        return None

    def _if_growing(self) -> Decision | None:
        curves, trace = self.curves, self.trace
        holding = Holding(curves)
        if (
            self.can_inspect
            and (holding.caches or self._is_worth_an_early_census())
            and (census := holding.next_census())
        ):
            return census
        if holding.caches or trace.releases:
            return self._without_limited_holders(holding)
        if not curves.has_outgrown_caches():
            return None
        if curves.has_just_filled_a_cache():
            return self._more_steps() or conclusions.undecided(curves)
        if longer := self._until(thresholds.HELD):
            return longer
        if self.can_experiment and trace.thorough_step != trace.steps[-1] and not self.samples.outside:
            return Advance(1, thorough=True)
        if self.can_inspect and not self._found_no_holder() and (census := holding.next_census()):
            return census
        if holding.limited:
            return self._without_limited_holders(holding)
        if holding.lasting:
            return self._unless_contradicted(conclusions.held(holding, curves.growing))
        return self._by_trend()

    def _is_worth_an_early_census(self) -> bool:
        """Slow steps would take the whole budget to fill a cache whose limit can simply be read."""
        trace = self.trace
        is_first = all(census.after_row == len(trace.steps) - 1 for census in trace.censuses)
        is_slow = trace.seconds[-1] >= thresholds.NOISY_SECONDS and trace.steps[-1] < thresholds.LEAST_FLAT_STEPS
        return is_first and is_slow and len(trace.censuses) < 2 and bool(self.curves.rises)

    def _found_no_holder(self) -> bool:
        """In an earlier census, which was late enough to count."""
        trace, late = self.trace, horizons.seconds_for_a_leak(self.samples, self.trace)
        return any(late <= trace.seconds[census.after_row] < trace.seconds[-1] for census in trace.censuses)

    def _without_limited_holders(self, holding: Holding) -> Decision:
        """They are emptied again and again. Whatever grows all the same leaks beside them."""
        samples, trace = self.samples, self.trace
        if holding.is_nothing_left():
            return conclusions.limited(holding)
        leftover = holding.leftover_growth()
        has_outlasted = self.curves.runaway or horizons.outlasts_known_caches(samples, trace)
        horizon = thresholds.HELD if holding.lasting else thresholds.TREND
        has_looked_enough = self._has_outgrown(holding) or horizons.has_used_its_time(horizon, samples, trace)
        is_decided = holding.leftovers and (leftover or holding.lasting) and has_outlasted and has_looked_enough
        has_time = not holding.leftovers or horizons.seconds_left(samples, extended=True) > 0
        if not is_decided and self.can_experiment and has_time and not trace.near_limit:
            return holding.next_release()
        if holding.lasting and has_outlasted:
            return conclusions.held(holding, leftover)
        if leftover and has_outlasted:
            return conclusions.trend(self.curves, leftover, beside=holding.limited[0])
        return conclusions.undecided_beside(holding)

    def _has_outgrown(self, holding: Holding) -> bool:
        return any(gauge.series.values[-1] - gauge.series.values[0] > gauge.too_much / 4 for gauge in holding.leftovers)

    def _by_trend(self) -> Decision:
        """The last resort: no block is lost and no holder grows, as far as we can tell."""
        samples, curves = self.samples, self.curves
        if longer := self._until(thresholds.TREND):
            return longer
        rate = sum(growth.per_step for growth in curves.growing if growth.counter not in COUNTS)
        is_small = not curves.runaway and horizons.could_outlast_a_small_cache(samples, self.trace, rate)
        if is_small and (longer := self._more_steps()):
            return longer
        if samples.outside:
            return conclusions.trend(curves, curves.growing)
        return self._in_a_second_process()

    def _in_a_second_process(self) -> Decision:
        samples, curves, last = self.samples, self.curves, self.samples.traces[-1]
        shared = self._shared_counter()
        others = [Curves(samples, trace) for trace in samples.traces[1:] if len(trace.steps) > 1]
        is_repeated = any(other.repeats(curves) for other in others)
        if self.is_live:
            if shared and last.idle_drift is None and (is_repeated or not others) and not last.interrupted:
                return Pause(shared, max(1.0, min(thresholds.NOISY_SECONDS, self.trace.seconds[-1] / 2)))
            left = horizons.seconds_left(samples, extended=True)
            if not others and left > 0:
                return Start()
            is_refuted = others and last.steps[-1] >= 2 * self.trace.steps[-1] and others[-1].is_flat()
            if others and left > 0 and not (is_repeated or is_refuted or last.near_limit):
                return Advance(pacing.next_batch(last, left, samples.memory_limit))
        if shared and any(trace.idle_drift != 0 for trace in samples.traces):
            return conclusions.shared_with_others(curves, shared)
        return conclusions.trend(curves, curves.growing) if is_repeated else conclusions.not_repeated(curves)

    def _shared_counter(self) -> Counter | None:
        """A growing figure that includes other programs' memory."""
        shared = {Counter.DRIVER: self.samples.driver_scope == "device", Counter.MEMORY_FILES: self.samples.shares_shm}
        return next((counter for counter in self.curves.rises if shared.get(counter)), None)

    def _unless_contradicted(self, leak: Judgement) -> Judgement:
        others = (Curves(self.samples, trace) for trace in self.samples.traces[1:] if len(trace.steps) > 1)
        if any(each.is_flat() and each.trace.steps[-1] >= leak.steps and not lost.proven_loss(each) for each in others):
            return conclusions.not_repeated(self.curves)
        return leak

    def _if_flat(self) -> Decision | None:
        is_decided = self.can_experiment and self.curves.is_flat_for_long_enough()
        return self._not_a_leak() if is_decided else None

    def _out_of_time(self) -> Decision:
        curves = self.curves
        is_level = curves.is_flat() or curves.is_settling()
        if is_level and horizons.is_long_enough_for_an_answer(self.samples, self.trace) and not self._is_in_doubt():
            return self._not_a_leak()
        return conclusions.undecided(curves)

    def _is_in_doubt(self) -> bool:
        """The curves are flat, but a finer measurement is not."""
        trace = self.trace
        is_clocked = (trace.growth_per_skipped_minute or 0) >= thresholds.CLOCKED_BYTES
        is_unfinished = is_clocked and trace.seconds[-1] < thresholds.CLOCKED_SECONDS
        return is_unfinished or (lost.is_losing(trace) and trace.scans[-1].blocks >= 2 * thresholds.LOST_BLOCKS)

    def _not_a_leak(self) -> Decision:
        samples, trace = self.samples, self.trace
        if self.can_experiment and not samples.outside:
            if trace.trimmed is None:
                return Trim()
            if burst := causes.next_burst(samples, trace):
                return burst
        if self.can_inspect and not Holding(self.curves).censuses and causes.has_filled_the_heap(trace):
            return TakeCensus()
        if self.can_inspect and trace.growth_per_skipped_minute is None:
            return SkipMinutes()
        others = (Curves(samples, each) for each in samples.traces[1:] if len(each.steps) > 1)
        if any(other.has_outgrown_caches() or lost.proven_loss(other) for other in others):
            return conclusions.inconclusive(samples, "One process stayed flat, but a second one kept growing.")
        return conclusions.not_a_leak(self.curves)

    def _until(self, horizon: thresholds.Horizons) -> Advance | None:
        is_done = horizons.has_used_its_time(horizon, self.samples, self.trace) and not self.curves.may_be_fading()
        return None if is_done or self.curves.runaway else self._more_steps()

    def _more_steps(self, at_most: int | None = None) -> Advance | None:
        samples, trace = self.samples, self.trace
        if not self.can_experiment or trace.near_limit:
            return None
        left = horizons.seconds_left(samples)
        if left <= 0 and (self.curves.is_worth_more_time() or self.curves.rises or lost.is_losing(trace)):
            left = horizons.seconds_left(samples, extended=True)
        if left <= 0:
            return None
        steps = pacing.next_batch(trace, left, samples.memory_limit)
        if at_most is None and samples.can_inspect and trace.steps[-1] < thresholds.FIRST_SCAN[0]:
            at_most = thresholds.FIRST_SCAN[0] - trace.steps[-1]
        return Advance(min(steps, at_most or steps))
