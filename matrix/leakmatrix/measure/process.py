"""One agent, as the experiments see it: a worker and its children, which step and can be read."""

import time
from collections import Counter as Totals
from dataclasses import dataclass
from typing import Any, Literal

import msgspec

from leakmatrix.catalogue.specs import Device, Proof
from leakmatrix.measure import tree
from leakmatrix.measure.link import E, Link, ProbeFailed
from leakmatrix.measure.protocol import Answers, Ready, Sample, Survey
from leakmatrix.samples import Counter, Failure, Reading

STEPPING = "step or sync"
# A request that is still out this long after it was expected back has hung.
GRACE_SECONDS = 15.0
INSPECTION_SECONDS = 120.0
FIRST_CALL_MILLISECONDS = 4000  # for a service's client to start
# Python children report these as the worker does. Their heap is kept apart, to show in which process it grows.
SUMMED = (Counter.MAPPED, Counter.SHARED, Counter.PRIVATE, Counter.BUNDLED, Counter.DESCRIPTORS, Counter.THREADS)


@dataclass(frozen=True)
class Observation:
    sample: Sample
    survey: Survey
    reading: Reading


class MeasuredProcess:
    """Every method raises `ProbeFailed` if the probe fails, or passes `deadline`."""

    def __init__(self, link: Link, deadline: float) -> None:
        self.link, self.deadline = link, deadline
        self.ready, self.device = Ready(), "cpu"
        self.worker: tree.Tree | None = None
        self.steps, self.seconds, self.started = 0, 0.0, time.monotonic()

    def ask(self, action: str, expected: type[E], doing: str, **arguments: object) -> E:
        return self.link.ask({"do": action, **arguments}, expected, doing, self.deadline)

    def allow(self, seconds: float) -> None:
        self.deadline = max(self.deadline, time.monotonic() + seconds + GRACE_SECONDS)

    def setup(self, device: Device, version: str, proof: Proof | None) -> Ready:
        self.device = device
        self.ready = self.ask("setup", Ready, "setup", device=device, version=version, proof=msgspec.to_builtins(proof))
        if self.link.family and (family := self.link.family.descendants(fresh=True)):
            self.worker = tree.Tree(family[0])
        return self.ready

    def advance(self, steps: int, max_growth: int, *, thorough: bool = False) -> Observation:
        if self.steps:
            self.allow(2 * steps * self.seconds / self.steps)
        sample = self.ask("advance", Sample, STEPPING, steps=steps, max_growth=max_growth, thorough=thorough)
        self.steps += sample.steps
        self.seconds += sample.seconds if self.steps else 0.0
        survey = self.ask("survey", Survey, "a sample", steps=self.steps, thorough=thorough)
        reading = _combined(sample.counters, survey, is_client=self.ready.is_client)
        if self.ready.is_client and self.device != "cpu":
            sample.driver_scope = self._scope_in_server(survey)
        return Observation(sample, survey, self._without_proc() | reading if survey.memory_files is None else reading)

    def _scope_in_server(self, survey: Survey) -> Literal["", "process", "device"]:
        scopes = sorted(each.driver_scope for each in survey.python_children if each.driver_scope)
        if not scopes and self.steps >= (FIRST_CALL_MILLISECONDS if self.ready.by_time else 1):
            reason = f"No Python process of the service uses the {self.device} device, so it cannot be read."
            raise ProbeFailed(Failure(kind="raised", reason=reason, advice="Send a request that uses it."))
        return scopes[0] if scopes else ""

    def inspect(self, action: str, /, **arguments: object) -> list[Any]:
        """The answers of the worker, if it is measured, and of each Python child."""
        request = {"do": action, **arguments}
        asked = ["ask_children"] if self.ready.is_client else ["inspect", "ask_children"]
        return [each for name in asked for each in self.ask(name, Answers, "an experiment", request=request).answers]

    def inspect_one(self, pid: int, action: str, /, **arguments: object) -> Any:
        """Raises `ProcessLookupError` if it was a child, and has ended."""
        name, whom = ("inspect", {}) if pid == self.ready.pid else ("ask_children", {"only": pid})
        for answer in self.ask(name, Answers, "an experiment", request={"do": action, **arguments}, **whom).answers:
            return answer
        raise ProcessLookupError(pid)

    def prepare_worker_for_scan(self) -> bool:
        """False if it is not to be scanned. The supervisor prepares the children itself."""
        request = {"do": "prepare_scan"}
        return not self.ready.is_client and bool(self.ask("inspect", Answers, "a scan", request=request).answers[0])

    def _without_proc(self) -> Reading:
        if not self.worker:
            return {}
        worker, children = [self.worker.root], self.worker.descendants(fresh=True)
        return {
            Counter.RSS: tree.resident(worker),
            Counter.DESCRIPTORS: tree.descriptors(worker + children),
            Counter.THREADS: tree.threads(worker + children),
            Counter.CHILDREN: len(children),
            Counter.CHILD_MEMORY: tree.resident(children),
        }


def _combined(worker: Reading, survey: Survey, *, is_client: bool) -> Reading:
    """The counters of the worker and of its children, added up."""
    if survey.memory_files is None:
        return worker
    pythons, others = Totals[Counter](), Totals[Counter]()
    for child in survey.python_children:
        pythons.update(child.counters)
    for counters in survey.other_children:
        others.update(counters)
    if is_client:
        reading = dict(pythons) | {each: pythons[each] + others[each] for each in (Counter.RSS, Counter.FILE_PAGES)}
        if whole := [each.counters[Counter.DRIVER] for each in survey.python_children if each.driver_scope == "device"]:
            reading[Counter.DRIVER] = whole[-1]  # each of them reads the same figure
    else:
        reading = worker | {each: worker.get(each, 0) + pythons[each] for each in SUMMED if each in pythons}
        reading[Counter.CHILD_MEMORY] = pythons[Counter.HEAP]
    for counter in (Counter.DESCRIPTORS, Counter.THREADS):
        reading[counter] = reading.get(counter, 0) + others[counter]
    return reading | {
        Counter.CHILD_RESIDENT: others[Counter.PRIVATE],
        Counter.CHILDREN: len(survey.python_children) + len(survey.other_children),
        Counter.MEMORY_FILES: survey.memory_files,
    }
