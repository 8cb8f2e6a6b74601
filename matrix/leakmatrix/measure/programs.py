"""Measures a program: watches its own run, and then steps the loops that this points to."""

from msgspec.structs import replace

from leakmatrix.measure.link import ProbeFailed
from leakmatrix.measure.protocol import Finished, Observed
from leakmatrix.measure.session import Session
from leakmatrix.own_run import Loop, OwnRun, Step
from leakmatrix.samples import Failure, Samples
from leakmatrix.verdict.judgement import Verdict
from leakmatrix.verdict.loops import QUICK_SECONDS, Loops
from leakmatrix.verdict.programs import name_of_step, speaks_for_the_program
from leakmatrix.verdict.rule import judge

# The own run is left at this share of the limit, so that it is not killed there.
SHARE_OF_MEMORY = 0.6


def measure_program(session: Session) -> Samples:
    workload = session.workload
    try:
        own, failure = _own_run(session)
    except ProbeFailed as failed:
        return replace(workload.blank_samples(), failure=failed.failure)
    if own is None:
        return session.step()
    chosen = workload.launch.probe.loop
    subjects = Loops(own).subjects(chosen)
    did_nothing = own.has_ended and own.seconds < QUICK_SECONDS and not any(each.passes for each in own.loops)
    if idle := own.idle_lines * did_nothing if subjects else [chosen]:
        reason = f"The script made no pass of the loop on line {idle[0]}."
        failure = failure or Failure(kind="raised", reason=reason, advice="Check its arguments and its input.")
        return replace(workload.blank_samples(), failure=failure)
    failure = None if own.fails_a_check else failure
    if failure:  # what had grown before it failed may still be a leak
        subjects = [each for each in subjects if each and Loops(own).has_grown(each)]
    results: list[Samples] = []
    for subject in subjects:
        if not subject and any(judge(each).verdict is Verdict.BACKLOG for each in results):
            break  # the time after the loop went to draining it
        results.append(_measure_loop(session, own, subject))
        if judge(results[-1]).verdict.keeps_growing:
            return results[-1]
    if failure:
        return replace(workload.blank_samples(), failure=failure)
    if not chosen and Loops(own).does_its_work_elsewhere(subjects):
        whole = _measure_loop(session, own, None)
        if whole.traces and judge(whole).verdict.keeps_growing:
            return whole
    return max(results, key=_weight)


def _own_run(session: Session) -> tuple[OwnRun | None, Failure | None]:
    """None if the agent, which can parse any Python, finds the file to be a probe."""
    session.progress("running it as it is written")
    budget, limits = session.workload.blank_samples().budget, session.workload.launch.limits
    with session.start(budget) as process:
        session.set_up(process)
        most_bytes = int(SHARE_OF_MEMORY * limits.memory)
        own = process.ask("observe", Observed, "its own run", budget=budget, most_bytes=most_bytes).run
        try:
            process.ask("finish", Finished, "its own run")
        except ProbeFailed as failed:
            if failed.failure.kind == "wrong_release":
                raise
            return own, failed.failure
    return own, None


def _measure_loop(session: Session, own: OwnRun, subject: Loop | None) -> Samples:
    own = replace(own, subject=own.loops.index(subject) if subject else None)
    blank, probe = session.workload.blank_samples(), session.workload.launch.probe
    for step in Loops(own).ways_to_step(subject, is_confined=blank.is_confined, is_sandboxed=probe.handling.sandbox):
        samples = session.step(probe=replace(probe, step=step))
        if speaks_for_the_program(samples, replace(own, step=step), judge(replace(samples, failure=None))):
            return _described(samples, own, step)
        if not samples.failure and step.more != "count":
            break
        if step.unit == "time" and judge(_described(blank, own, None)).verdict.is_answer:
            break
    return _described(blank, own, None)


def _described(samples: Samples, own: OwnRun, step: Step | None) -> Samples:
    loop = None if own.subject is None or (step and step.unit == "run") else own.loops[own.subject]
    by_time = step.unit == "time" if step else loop is None
    return replace(
        samples,
        own_run=replace(own, step=step),
        step=name_of_step(own, step),
        by_time=by_time,
        failure=None if samples.failure and samples.failure.kind == "ended" else samples.failure,
        loop_line=None if by_time else loop.line if loop else 0,
    )


def _weight(samples: Samples) -> tuple[bool, bool]:
    """Where no loop leaks, a doubt about one outweighs an answer for another, and any finding outweighs none."""
    verdict = judge(samples).verdict
    return not verdict.is_answer, verdict is not Verdict.CLEAN
