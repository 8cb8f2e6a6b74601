"""Measures one cell: carries out the experiments that the rule asks for, until it gives a verdict."""

import time
from dataclasses import dataclass, field

from leakmatrix import experiments, units
from leakmatrix.catalogue.model import Proof
from leakmatrix.environment.model import Environment, Launch, Progress
from leakmatrix.measure.link import Link, ProbeFailed
from leakmatrix.measure.process import GRACE_SECONDS, MeasuredProcess
from leakmatrix.measure.proof import check_release
from leakmatrix.measure.protocol import Ready
from leakmatrix.measure.recorder import Recorder
from leakmatrix.samples import METHOD, Samples
from leakmatrix.verdict import horizons, pacing, thresholds
from leakmatrix.verdict.model import Judgement
from leakmatrix.verdict.rule import what_next

# A freed block leaves glibc's statistics at once, instead of waiting in a thread's cache. The agent fills in the empty
# PYTHONMALLOC, since the right value depends on the Python.
EXACT_STATISTICS = {"PYTHONMALLOC": "", "GLIBC_TUNABLES": "glibc.malloc.tcache_count=0"}
DOING = {
    experiments.Advance: "measuring",
    experiments.RunBurst: "stepping without a drain",
    experiments.Trim: "trimming the heap",
    experiments.Pause: "pausing, to see what other programs do",
    experiments.ScanHeap: "scanning for lost memory",
    experiments.TakeCensus: "looking for what holds the memory",
    experiments.FindLimit: "looking for the holder's limit",
    experiments.Restrain: "measuring what else grows",
    experiments.SkipMinutes: "moving the clock forward",
}


@dataclass
class Trial:
    environment: Environment
    launch: Launch
    version: str
    proof: Proof | None
    budget: float | None
    progress: Progress
    wanted_floor: float | None = None
    ready: Ready = field(default_factory=Ready)

    def blank_samples(self) -> Samples:
        handling = self.launch.probe.handling
        return Samples(
            budget=self.budget or thresholds.DEFAULT_BUDGET,
            is_budget_fixed=self.budget is not None,
            memory_limit=self.launch.limits.memory,
            wanted_floor=self.wanted_floor,
            method=METHOD,
            allow=handling.allow,
            is_confined=handling.sandbox and not handling.network,
        )

    def run(self) -> Samples:
        samples = self.blank_samples()
        try:
            self._follow_the_rule(samples)
        except ProbeFailed as failed:
            samples.failure = failed.failure
        return samples

    def _follow_the_rule(self, samples: Samples) -> None:
        self.progress("setting up")
        with self.environment.start(self.launch) as agent:
            link = Link(agent, self.launch.limits, waiting=lambda: self.progress(""))
            process = MeasuredProcess(link, time.monotonic() + samples.budget + GRACE_SECONDS)
            recorder = Recorder(process, samples, pacing.max_growth(samples.memory_limit))
            self.ready = recorder.setup(self.launch.device, self.version, self.proof)
            check_release(self.proof, self.ready.version)
            while not isinstance(experiment := what_next(samples), Judgement | experiments.Start):
                left = horizons.seconds_left(samples)
                budget = f", {units.duration(left)} of the budget left" if left > 0 else ""
                self.progress(f"{DOING[type(experiment)]}, {process.steps:,} steps{budget}")
                recorder.carry_out(experiment)
            recorder.finish()
