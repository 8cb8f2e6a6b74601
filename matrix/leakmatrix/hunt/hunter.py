"""A hunt from start to end: plan the releases, screen, judge the suspects, and profile the leaks."""

import math
import sys
import time
from collections.abc import Collection, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import accumulate
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from leakmatrix.analysis.rows import grouped
from leakmatrix.catalogue.requirements import overridden
from leakmatrix.catalogue.specs import Probe
from leakmatrix.catalogue.targets import parse_target
from leakmatrix.errors import BuildFailed, LeakmatrixError, Unavailable, UsageError
from leakmatrix.files import write_atomically
from leakmatrix.hunt.findings import newest_leaks
from leakmatrix.hunt.pytest_session import pytest_session
from leakmatrix.hunt.release_suite import HuntOptions, ReleaseSuite, explained_failure
from leakmatrix.hunt.scheduling import Schedule
from leakmatrix.hunt.screening import Name, Screened
from leakmatrix.hunt.sites import Site, find_site
from leakmatrix.hunt.suites import ANY_TEST, find_suite, is_path, needs_a_release, usual_requirements
from leakmatrix.measure.link import ProbeFailed
from leakmatrix.plan.cells import Interpreter, PlannedCell, Request
from leakmatrix.plan.planner import plan
from leakmatrix.plan.releases import is_wheel
from leakmatrix.plan.request import places
from leakmatrix.results.cell import Cell
from leakmatrix.results.redaction import Redactor
from leakmatrix.running.display import Display, say
from leakmatrix.running.executor import Executor, LocalExecutor
from leakmatrix.running.runner import Job, Runner, by_environment
from leakmatrix.text import plural
from leakmatrix.verdict.judgement import Verdict

# Planning asks for a workload. Every test needs the same environment, so any id will do.
STAND_IN = f"suite::{ANY_TEST}"
RUNS_OF_A_SLOW_TEST = 6  # if it is flat


class SkippedTest(Struct, frozen=True, kw_only=True):
    probe: str
    version: str
    kind: str
    reason: str


@dataclass(frozen=True)
class Suspect:
    suite: ReleaseSuite
    screened: Screened
    probe: Probe

    @property
    def id(self) -> str:
        return self.suite.redactor.name(self.probe.name)

    @property
    def look(self) -> Hashable:
        """A line that they share, or else one function, in any class and with any parameters, at much the same rate."""
        seen = self.screened
        function = seen.test.partition("[")[0].rpartition("::")[2]
        return self.suite.planned.release.package, seen.line or (
            seen.file,
            function,
            round(math.log2(max(1, seen.rate))),
        )


def plan_releases(request: Request, suites: Sequence[str]) -> list[PlannedCell]:
    """A cell for each release, oldest first. A bare name means the newest release."""
    if len(request.pythons) > 1:
        raise UsageError("a hunt uses one Python", "Run it once for each.")
    if not request.targets and any(map(needs_a_release, suites)):
        raise UsageError(
            "--operators and --tests sdist need a TARGET", "Name the package, as in `hunt torch --operators`."
        )
    if not (request.targets or request.pythons or request.pin_file or request.requirements):
        request = replace(request, pythons=(sys.executable,))
    request = replace(request, probes=(STAND_IN,), devices=("cpu",))
    if any(isinstance(place, Interpreter) for place in places(request)[1]):
        return plan(request)
    cells = []
    for target in request.targets or (None,):
        framework = "" if not target or is_wheel(target) else parse_target(target).package.framework_name
        usual = tuple(name for text in suites for name in usual_requirements(text, framework))
        asked = replace(request, requirements=overridden(tuple(dict.fromkeys(usual)), request.requirements))
        cells += plan(replace(asked, targets=(_with_version(target, request),) if target else ()))
    return list(dict.fromkeys(cells))


def _with_version(target: str, request: Request) -> str:
    if is_wheel(target) or parse_target(target).versions:
        return target
    cells = plan(replace(request, targets=(target,)))
    usable = [cell for cell in cells if cell.source.recipe and not cell.release.yanked] or cells
    return f"{target}=={usable[-1].release.version}"


@dataclass
class Hunter:
    releases: Sequence[PlannedCell]  # oldest first, each with a probe that only stands in
    options: HuntOptions
    executor: LocalExecutor  # this machine's
    executors: Sequence[Executor]  # one for each job
    out: Path
    display: Display
    suites: list[ReleaseSuite] = field(default_factory=list)
    failures: list[SkippedTest] = field(default_factory=list)  # suites that could not be screened at all
    planned: list[PlannedCell] = field(default_factory=list)
    cells: list[Cell] = field(default_factory=list)  # one for each of `planned`
    sites: dict[int, Site] = field(default_factory=dict)  # by the place of the cell
    unjudged: dict[str, str] = field(default_factory=dict)  # suspects past the limit, each with one like it

    def hunt(self, suites: Sequence[str]) -> None:
        self.list_files(suites)
        self.screen()
        chosen = self.within_limit(self.suspects())
        self.judge(chosen, self.runner())
        self.find_sites(newest_leaks(self.cells))
        self.finish()

    def list_files(self, suites: Sequence[str]) -> None:
        write_atomically(self.options.folder / ".gitignore", b"*\n")  # the tests in it are other people's code
        errors = []
        for planned, text in ((planned, text) for planned in self.releases for text in suites):
            try:
                self.suites.append(self._listed(planned, text))
            except (Unavailable, BuildFailed) as error:
                errors.append(error)
                reason = str(error).partition(": ")[0]  # pytest's own words follow, which may quote a value
                self.failures.append(
                    SkippedTest(probe=text, version=planned.release.version, kind="unreadable", reason=reason)
                )
        if not self.suites:
            raise errors[-1]
        for each in errors:
            say(str(each))

    def _listed(self, planned: PlannedCell, text: str) -> ReleaseSuite:
        release = planned.release
        with self.display.working_on(f"{release.package} {release.version}".strip() or text) as progress:
            if needs_a_release(text) and not release.version:
                with explained_failure(planned), pytest_session(self.executor, planned, progress) as session:
                    release = replace(release, version=session.version)
            found = find_suite(text, release, self.options.folder)
            suite = ReleaseSuite(planned, found, self.options, is_users=is_path(text))
            suite.list_files(self.executor, progress)
        return suite

    def screen(self) -> None:
        """The quick tests, and then the slow ones that the budget has room for, least slow first."""
        if done := sum(len(journal.results) for suite in self.suites for journal in suite.journals.values()):
            say(f"Reusing the screening of {plural(done, 'test')}. To screen them again, add --fresh.")
        jobs, budget = len(self.executors), self.options.slow_budget
        tasks = [(suite, *each) for suite in self.suites for each in suite.batches(jobs)]
        Schedule(tasks, self.executors, self.display).run()
        slow = [(suite, each) for suite in self.suites for each in suite.results if each.kind == "slow"]
        slow.sort(key=lambda pair: pair[1].seconds)
        totals = accumulate(RUNS_OF_A_SLOW_TEST * each.seconds / jobs for _, each in slow)
        fitting = grouped(slow[: sum(total <= budget for total in totals)], lambda pair: pair[0])
        chosen = {suite: [each.name for _, each in pairs] for suite, pairs in fitting.items()}
        self.screen_only(chosen, time.time() + budget)

    def screen_only(self, chosen: dict[ReleaseSuite, list[Name]], deadline: float = math.inf) -> None:
        tasks = [
            (suite, replace(batch, deadline=deadline), planned)
            for suite, names in chosen.items()
            for batch, planned in suite.batches(len(self.executors), names)
        ]
        Schedule(tasks, self.executors, self.display).run()

    def suspects(self) -> list[Suspect]:
        """Each as the newest release where it grew has it."""
        found = [
            Suspect(suite, each, suite.probe(*each.name))
            for suite in self.suites
            for each in sorted(suite.results, key=lambda each: each.name)
            if each.kind == "suspect"
        ]
        return list({(each.suite.planned.release.package, each.probe.name): each for each in found}.values())

    def within_limit(self, suspects: Iterable[Suspect], limit: int | None = None) -> list[Suspect]:
        chosen: list[Suspect] = []
        limit = limit or self.options.limit
        for alike in grouped(suspects, lambda each: each.look).values():
            chosen += alike[:limit]
            self.unjudged |= {each.id: alike[0].id for each in alike[limit:]}
        return chosen

    def runner(self) -> Runner:
        resume = self.options.resume or all(suite.is_reusable for suite in self.suites)
        return Runner(self.out, self.display, reuse=not self.options.fresh, resume=resume)

    def judge(self, suspects: Collection[Suspect], runner: Runner) -> list[Cell]:
        """Each suspect on each release of its package."""
        planned = [
            replace(release, probe=suspect.probe)
            for release in self.releases
            for suspect in suspects
            if suspect.suite.planned.release.package == release.release.package
        ]
        queues = by_environment(planned)
        cells = runner.run([Job(executor, queues) for executor in self.executors])
        self.planned += planned
        self.cells += cells
        return cells

    def find_sites(self, leaks: Iterable[int]) -> None:
        """A holder already says what to group a leak by."""
        for place in (place for place in leaks if not self.cells[place].holder):
            cell, planned = self.cells[place], self.planned[place]
            try:
                with self.display.working_on(planned) as progress:
                    self.sites[place] = find_site(cell, planned, self.executor, progress)
            except (LeakmatrixError, ProbeFailed) as error:
                reason = error.failure.reason if isinstance(error, ProbeFailed) else str(error)
                say(f"No allocation site was found for {cell.probe}: {Redactor(planned).message(reason)}")

    def finish(self) -> None:
        for suite in self.suites:
            suite.finish()

    @property
    def screened(self) -> int:
        return sum(each.kind in ("flat", "suspect") for suite in self.suites for each in suite.results)

    @property
    def unscreened_share(self) -> float:
        """Tests that skip themselves are not counted. A file that cannot be read counts as one of the usual size."""
        results = [(suite, each) for suite in self.suites for each in suite.results if each.kind != "skipped"]
        tests = [(suite, each.file) for suite, each in results if each.test]
        usual_size = len(tests) / len(set(tests)) if tests else 1
        total = len(tests) + usual_size * (len(results) - len(tests))
        return 1 - self.screened / total if total else 1.0

    @property
    def blindness(self) -> str:
        """Why too little was screened for the lack of a leak to mean anything. Empty if enough was."""
        if self.failures:
            return f"{self.failures[0].probe} could not be screened."
        if not self.screened:
            return "no test was screened."
        if round(self.unscreened_share, 9) > self.options.most_unscreened:
            return f"over {100 * self.options.most_unscreened:g}% of the tests went unscreened (--max-unscreened)."
        return ""

    @property
    def open_questions(self) -> list[Cell]:
        """A test that only another release has is `unavailable`, which leaves no question open."""
        answered = {(cell.package, cell.probe) for cell in self.cells if cell.verdict.is_answer}
        return [
            cell
            for cell in self.cells
            if not cell.verdict.is_answer
            and not (cell.verdict is Verdict.UNAVAILABLE and (cell.package, cell.probe) in answered)
        ]

    def skipped(self, *, for_terminal: bool) -> Iterator[SkippedTest]:
        yield from self.failures
        for suite in self.suites:
            for each in (each for each in suite.results if each.kind not in ("flat", "suspect")):
                reason = suite.messages.get(each.name, each.reason) if for_terminal else each.reason
                yield SkippedTest(probe=suite.id_of(each), version=suite.version, kind=each.kind, reason=reason)
