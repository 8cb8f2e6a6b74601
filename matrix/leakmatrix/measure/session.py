"""One workload in one environment. Every command starts its processes here, and follows the rule here."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from importlib import import_module
from typing import Any, Protocol

from packaging.version import InvalidVersion, Version

from leakmatrix.catalogue.specs import Proof
from leakmatrix.environment.interfaces import Environment, Launch, Progress
from leakmatrix.measure.link import Link, ProbeFailed
from leakmatrix.measure.process import GRACE_SECONDS, MeasuredProcess
from leakmatrix.measure.protocol import Ready
from leakmatrix.samples import METHOD, Failure, Samples
from leakmatrix.verdict.judgement import Judgement
from leakmatrix.verdict.rule import what_next
from leakmatrix.verdict.thresholds import DEFAULT_BUDGET

# A freed block leaves glibc's statistics at once, instead of waiting in a thread's cache. The agent fills in the empty
# PYTHONMALLOC, since the right value depends on the Python.
EXACT_STATISTICS = {"PYTHONMALLOC": "", "GLIBC_TUNABLES": "glibc.malloc.tcache_count=0"}


@dataclass(frozen=True)
class Workload:
    launch: Launch
    version: str = ""
    proof: Proof | None = None
    budget: float | None = None
    wanted_floor: float | None = None

    def blank_samples(self) -> Samples:
        handling = self.launch.probe.handling
        return Samples(
            budget=self.budget or DEFAULT_BUDGET,
            is_budget_fixed=self.budget is not None,
            memory_limit=self.launch.limits.memory,
            wanted_floor=self.wanted_floor,
            method=METHOD,
            allow=handling.allow,
            is_confined=handling.sandbox and not handling.network,
        )


class Recording(Protocol):
    """Of a process that we step, or of one that we only watch."""

    samples: Samples

    def describe(self, experiment: Any) -> str: ...

    def carry_out(self, experiment: Any) -> None:
        """Adds what it shows to the samples."""


def follow_the_rule(recording: Recording, progress: Progress) -> None:
    while not isinstance(experiment := what_next(recording.samples), Judgement):
        progress(recording.describe(experiment))
        recording.carry_out(experiment)


@dataclass
class Session:
    workload: Workload
    environment: Environment
    progress: Progress
    ready: Ready = field(default_factory=Ready)  # what the last process said of itself

    @contextmanager
    def start(self, seconds: float, **changes: Any) -> Iterator[MeasuredProcess]:
        """A fresh process that has hung if it takes much over `seconds`. `changes` are to the launch."""
        launch = replace(self.workload.launch, **changes)
        with self.environment.start(launch) as agent:
            link = Link(agent, launch.limits, waiting=lambda: self.progress(""))
            yield MeasuredProcess(link, time.monotonic() + seconds + GRACE_SECONDS)

    def set_up(self, process: MeasuredProcess) -> Ready:
        """Raises `ProbeFailed`, also if another release is installed than the one that was asked for."""
        workload = self.workload
        self.ready = process.setup(workload.launch.device, workload.version, workload.proof)
        check_release(workload.proof, self.ready.version)
        return self.ready

    def step(self, **changes: Any) -> Samples:
        """Steps a fresh process until the rule gives a verdict."""
        samples = self.workload.blank_samples()
        self.progress("setting up")
        try:
            with self.start(samples.budget, **changes) as process:
                # numpy takes a tenth of a second to load, which it can do while the worker starts.
                threading.Thread(target=import_module, args=["leakmatrix.measure.recorder"]).start()
                self.set_up(process)
                from leakmatrix.measure.recorder import Recorder

                recorder = Recorder(process, samples)
                follow_the_rule(recorder, self.progress)
                recorder.finish()
        except ProbeFailed as failed:
            samples.failure = failed.failure
        return samples


def check_release(proof: Proof | None, installed: str) -> None:
    if proof and proof.may_lack_metadata and not installed:
        return
    if proof and (asked := proof.version or proof.base_version) and not _is_same(asked, installed, bool(proof.version)):
        reason = f"Asked for {proof.distribution} {asked}, but this environment has {installed or 'none'}."
        raise ProbeFailed(Failure(kind="wrong_release", reason=reason))


def _is_same(asked: str, installed: str, exactly: bool) -> bool:
    try:
        found = Version(installed.removesuffix("-SNAPSHOT"))
        return Version(Version(asked).public) == Version(found.public if exactly else found.base_version)
    except InvalidVersion:
        return asked == installed
