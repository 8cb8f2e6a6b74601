"""Joins what a program's own run showed to what the rule made of its steps."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

from msgspec.structs import replace

from leakmatrix import units
from leakmatrix.own_run import Container, Loop, OwnRun, Step
from leakmatrix.samples import Counter, Samples
from leakmatrix.verdict.held import is_allowed
from leakmatrix.verdict.judgement import Finding, Judgement, Verdict
from leakmatrix.verdict.loops import ENOUGH_PASSES, NOISE, Curve, Loops, curve_of, main_container


def judge_program(samples: Samples, own: OwnRun, rule: Callable[[Samples], Judgement]) -> Judgement:
    if samples.failure:
        return rule(samples)
    return _Program(samples, own).judge(rule(samples) if own.step else None)


def speaks_for_the_program(samples: Samples, own: OwnRun, stepped: Judgement) -> bool:
    """Whether the verdict on its steps is about the program, and not about how it was given more of them."""
    if samples.failure and samples.failure.kind != "ended":
        return True
    is_cut_short = samples.failure and not stepped.verdict.is_answer
    return not is_cut_short and _Program(samples, own).is_explained_by(stepped)


def name_of_step(own: OwnRun, step: Step | None) -> str:
    """Completes "over 400 steps (...)"."""
    if step and step.unit != "pass":
        return "runs of the whole script" if step.unit == "run" else ""
    return "" if own.subject is None else _passes_of(own, own.loops[own.subject])


def _passes_of(own: OwnRun, loop: Loop) -> str:
    return "turns of the event loop" if loop.is_event_loop else f"passes of {_the_loop(own, loop)}"


def _the_loop(own: OwnRun, loop: Loop) -> str:
    if cells := [first for first in own.cell_lines if first <= loop.line and loop.file == own.file]:
        return f"the loop on line {loop.line - cells[-1] + 1} of cell {len(cells)}"
    return f"the loop on line {loop.line}" + f" of {loop.file}" * (loop.file != own.file)


@dataclass
class _Program:
    samples: Samples
    own: OwnRun

    @cached_property
    def loops(self) -> Loops:
        return Loops(self.own)

    @property
    def loop(self) -> Loop | None:
        return None if self.own.subject is None else self.own.loops[self.own.subject]

    @cached_property
    def curve(self) -> Curve:
        return curve_of(self.loop) if self.loop else Curve(self.own.timeline, is_by_time=True)

    def judge(self, stepped: Judgement | None) -> Judgement:
        judgement = stepped or self._by_own_run()
        findings = [self._with_meaning(each) for each in judgement.findings]
        if judgement.verdict.keeps_growing and findings and findings != list(judgement.findings):
            lasting = [each for each in findings if each.verdict.keeps_growing]
            if not any(each.holder == judgement.holder for each in lasting):
                judgement = _decided_by((lasting or findings)[0], judgement)
        given_back = [self._given_back(loop, holder) for loop, holder in self.loops.given_back()]
        if given_back and judgement.verdict in (Verdict.CLEAN, Verdict.BOUNDED) and not judgement.holder:
            judgement = _decided_by(max(given_back, key=lambda each: each.plateau_bytes or 0), judgement)
            findings = [each for each in findings if each.holder]
        graph = next((each for each in self._graphs() if each.name in _names(judgement.holder)), None)
        return replace(
            judgement,
            reason=" ".join(filter(None, [judgement.reason, self._by_its_end(judgement), self._seen(judgement)])),
            advice=_graph_advice(graph) if graph else judgement.advice,
            findings=tuple(sorted((*findings, *given_back), key=lambda each: -(each.bytes_per_step or 0))),
        )

    def is_explained_by(self, stepped: Judgement) -> bool:
        step, curve = self.own.step, self.curve
        assert step
        if stepped.verdict is Verdict.GROWING and step.unit == "time" and self._only_its_own_run_names_a_holder():
            return False
        if stepped.verdict.keeps_growing:
            if step.more != "rerun" or not self.own.loops or stepped.evidence == "lost":
                return True
            # Each new run repeats the set-up too, which may add a handler or a path to some library's list.
            per_pass = (stepped.bytes_per_step or 0) / (max(1, curve.passes) if step.unit == "run" else 1)
            return per_pass > curve.rate / 10 > 0 if self.loop else (stepped.bytes_per_step or 0) > NOISE
        if stepped.verdict not in (Verdict.CLEAN, Verdict.BOUNDED) or stepped.holder or not curve.grows:
            return True
        own_steps = 1 if step.unit == "run" else (self.loop.passes if self.loop else curve.passes) - step.skip
        if step.more:  # what stops where the program's own input did has not shown a limit
            return self._gain_after(own_steps) > curve.gain / 2
        return stepped.steps > own_steps or curve.is_given_back

    def _only_its_own_run_names_a_holder(self) -> bool:
        """Steps by time end with the program, which on a busy machine may be before a holder is looked for."""
        has_looked = any(census.steps for trace in self.samples.traces for census in trace.censuses)
        holder = main_container(self.curve)
        return not has_looked and self.curve.grows and holder is not None and holder.kind != "numbers"

    def _gain_after(self, steps: int) -> int:
        trace = self.samples.traces[0]
        rows = zip(trace.steps, trace.counters.get(Counter.HEAP, []), strict=False)
        later = [level for at, level in rows if at >= steps]
        return min(later[-ENOUGH_PASSES:]) - later[0] if later else 0

    def _by_own_run(self) -> Judgement:
        own, curve, loop = self.own, self.curve, self.loop
        span = f"{curve.passes:,} {_passes_of(own, loop)}" if loop else units.duration(curve.passes / 1000)
        seconds = loop.seconds if loop else own.seconds
        looked = Judgement(verdict=Verdict.CLEAN, reason="", steps=curve.passes, seconds=seconds, bytes_per_step=0.0)
        if curve.grows and not curve.is_given_back:
            holder = main_container(curve)
            holder = holder if holder and holder.kind != "numbers" else None
            held = f" It is held by {holder.path}." if holder else ""
            finding = replace(
                _finding(Verdict.GROWING, holder),
                reason=f"Memory grew by {self._rate(curve.rate)}, over {span}, and had not levelled off.{held}",
                bytes_per_step=curve.rate,
                bytes_per_hour=curve.rate * (loop.passes if loop else curve.passes) * 3600 / max(seconds, 1e-6),
            )
            return _decided_by(self._as_allowed(finding), replace(looked, findings=(self._as_allowed(finding),)))
        has_faded = own.has_ended and curve.is_warming_up
        if curve.is_long_enough and (curve.is_flat or curve.is_given_back or has_faded) and not own.has_children:
            floor = 2 * (NOISE + max(0, curve.late_gain) * has_faded) / curve.passes
            reason = f"No lasting growth above {self._rate(floor)}, over {span}."
            return replace(looked, reason=reason, advice="Nothing to do.", floor_bytes_per_step=floor)
        why = "change what it means" if self.samples.is_confined else "repeat what it does outside the sandbox"
        return Judgement(
            verdict=Verdict.INCONCLUSIVE,
            reason=f"The script's own run, of {span}, does not tell a leak from warm-up, and more would {why}.",
            advice="Give it more work to do, or put its work in a `while True:` loop.",
            steps=curve.passes,
            seconds=seconds,
        )

    def _as_allowed(self, finding: Finding) -> Finding:
        reason = f"{finding.reason} You allow that."
        is_accepted = is_allowed(finding.holder or "", self.samples)
        return replace(finding, verdict=Verdict.CLEAN, reason=reason) if is_accepted else finding

    def _with_meaning(self, finding: Finding) -> Finding:
        """What a program gathers in order to use it is bounded by the program's own end."""
        loop, own_holder = self.loop, main_container(self.curve)
        if not (loop and finding.verdict.keeps_growing) or finding.evidence == "lost":
            return finding
        if finding.kept_by not in (None, "workload"):
            return finding
        holder = finding.holder or (own_holder.path if own_holder and own_holder.kind == "objects" else "")
        why, passes = self.loops.why_it_is_kept(loop, holder), self.loops.own_passes(loop)
        size = round((finding.bytes_per_step or 0) * (passes or loop.passes))
        is_graph = any(each.name in _names(holder) for each in self._graphs())
        if not why or is_graph or size > self.samples.memory_limit:
            return finding
        amount = f"{'By its end' if passes else 'So far'} that is {units.size(size)}"
        return replace(
            finding,
            verdict=Verdict.BOUNDED,
            reason=f"Each pass of {_the_loop(self.own, loop)} adds to {holder}, {why}. {amount}.",
            evidence="held",
            holder=holder,
            plateau_bytes=size,
        )

    def _given_back(self, loop: Loop, holder: Container | None) -> Finding:
        curve = curve_of(loop)
        peak = max(curve.gain, round(curve.rate * curve.passes))
        subject = holder.path if holder else "Memory"
        does = "keeps the autograd graph of" if holder and holder.kind == "graph" else "grows with"
        reason = (
            f"{subject} {does} every pass of {_the_loop(self.own, loop)}, up to {units.size(peak)} "
            f"after {curve.passes:,} passes. That is given back before the loop starts again."
        )
        return replace(_finding(Verdict.BOUNDED, holder), reason=reason, bytes_per_step=curve.rate, plateau_bytes=peak)

    def _graphs(self) -> list[Container]:
        return [each for loop in self.own.loops for each in curve_of(loop).run.containers if each.kind == "graph"]

    def _by_its_end(self, judgement: Judgement) -> str:
        step, rate = self.own.step, judgement.bytes_per_step
        passes = self.loop and self.loops.own_passes(self.loop)
        if not (rate and judgement.verdict.keeps_growing) or (step and step.unit == "run"):
            return ""
        if not passes:
            has_ended = self.own.has_ended and not self.loop
            return f"By the program's end that is {units.size(rate * self.curve.passes)}." if has_ended else ""
        size = self.curve.gain + rate * (passes - self.curve.passes) if step and step.skip else rate * passes
        return f"By the end of the program's own {passes:,} passes, that is {units.size(size)}."

    def _seen(self, judgement: Judgement) -> str:
        own, loop = self.own, self.loop
        if not judgement.verdict.is_leak_free or (loop and loop.source == "endless"):
            return ""
        if own.has_ended:
            return "The program's own run was seen to its end" + ", where it failed a check" * own.fails_a_check + "."
        passes = loop and self.loops.own_passes(loop)
        if not (loop and passes):
            return f"The program had not ended, after {units.duration(max(own.seconds, judgement.seconds or 0))}."
        seen = min(passes, max(loop.passes, judgement.steps + (own.step.skip if own.step else 0)))
        return f"Of the loop's own {passes:,} passes, {seen:,} were seen, and not what follows it."

    def _rate(self, per_step: float) -> str:
        unit, steps = ("step", 1) if self.loop else ("hour", units.MILLISECONDS_PER_HOUR)
        return f"{units.size(per_step * steps)} per {unit}"


def _finding(verdict: Verdict, holder: Container | None) -> Finding:
    if not holder:
        return Finding(verdict=verdict, evidence="trend" if verdict.keeps_growing else None)
    return Finding(verdict=verdict, evidence="held", holder=holder.path, kept_by="workload", line=holder.line or None)


def _decided_by(finding: Finding, looked: Judgement) -> Judgement:
    """`looked` says for how long."""
    is_growing, size = finding.verdict.keeps_growing, finding.plateau_bytes
    advice = f"Budget {units.size(size)} for it." if size else "Nothing to do."
    if is_growing:
        advice = "Give it more input, or a `while True:` loop, to see whether that has a limit."
    return Judgement(
        verdict=finding.verdict,
        reason=finding.reason,
        advice=advice,
        evidence=finding.evidence,
        holder=finding.holder,
        place="host",
        bytes_per_step=finding.bytes_per_step if is_growing else 0.0,
        bytes_per_hour=finding.bytes_per_hour if is_growing else None,
        plateau_bytes=size,
        steps=looked.steps,
        seconds=looked.seconds,
        floor_bytes_per_step=None if is_growing else looked.floor_bytes_per_step,
        floors={} if is_growing else looked.floors,
        findings=looked.findings,
    )


def _graph_advice(graph: Container) -> str:
    where = f" at {graph.line}" if graph.line else ""
    return f"Each tensor that is added to {graph.name}{where} brings its autograd graph. Add its .item() or .detach()."


def _names(holder: str | None) -> list[str]:
    return re.findall(r"\w+", holder or "")
