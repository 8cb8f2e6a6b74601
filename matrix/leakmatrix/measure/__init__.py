"""Carries out the rule's experiments on a process, and records what they show."""

from leakmatrix.environment.interfaces import Environment, Progress
from leakmatrix.measure.programs import measure_program
from leakmatrix.measure.protocol import Ready
from leakmatrix.measure.session import Session, Workload
from leakmatrix.samples import Samples


def measure(workload: Workload, interpreter: Environment, progress: Progress) -> tuple[Samples, Ready]:
    """With what the process said of itself. A workload that fails gives samples that say so."""
    session = Session(workload, interpreter, progress)
    samples = measure_program(session) if workload.launch.probe.is_program else session.step()
    return samples, session.ready
