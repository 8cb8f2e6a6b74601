"""A hunt from start to end: screen, judge the suspects, and profile the leaks."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from msgspec.structs import replace

from leakmatrix.analysis.rows import grouped
from leakmatrix.errors import BuildFailed, LeakmatrixError, Unavailable
from leakmatrix.files import write_atomically
from leakmatrix.hunt.discoveries import newest_leaks
from leakmatrix.hunt.ground import Ground, HuntOptions, Suspect, explained_failure
from leakmatrix.hunt.model import SkippedTest
from leakmatrix.hunt.session import pytest_session
from leakmatrix.hunt.sites import Site, find_site
from leakmatrix.hunt.suites import find_suite, needs_a_release
from leakmatrix.hunt.sweep import Sweep
from leakmatrix.measure.link import ProbeFailed
from leakmatrix.plan.model import PlannedCell
from leakmatrix.results.model import Cell
from leakmatrix.results.redaction import redact
from leakmatrix.running.display import Display, say
from leakmatrix.running.executor import Executor, LocalExecutor
from leakmatrix.running.runner import Job, Runner, by_environment
from leakmatrix.text import plural


@dataclass
class Hunter:
    releases: Sequence[PlannedCell]  # oldest first, each with a probe that only stands in
    options: HuntOptions
    executor: LocalExecutor
    out: Path
    grounds: list[Ground] = field(default_factory=list)
    failures: list[SkippedTest] = field(default_factory=list)  # suites that could not be screened at all
    planned: list[PlannedCell] = field(default_factory=list)
    cells: list[Cell] = field(default_factory=list)  # one for each of `planned`
    sites: dict[int, Site] = field(default_factory=dict)  # by the place of the cell
    unjudged: dict[str, str] = field(
        default_factory=dict
    )  # suspects past the limit, each with one like it that was judged

    def screen(self, suites: Sequence[str], executors: Sequence[Executor], display: Display) -> None:
        write_atomically(self.options.folder / ".gitignore", b"*\n")  # the tests in it are other people's code
        errors = []
        for planned, text in ((planned, text) for planned in self.releases for text in suites):
            try:
                self.grounds.append(self._listed(planned, text, display))
            except (Unavailable, BuildFailed) as error:
                errors.append(error)
                version = planned.release.version
                self.failures.append(SkippedTest(probe=text, version=version, kind="unreadable", reason=str(error)))
        if not self.grounds:
            raise errors[-1]
        if done := sum(len(journal.results) for ground in self.grounds for journal in ground.journals.values()):
            say(f"Resuming after {plural(done, 'test')}. To screen them again, add --fresh.")
        Sweep(self.grounds, executors, display).run()

    def _listed(self, planned: PlannedCell, text: str, display: Display) -> Ground:
        release = planned.release
        with display.working_on(f"{release.package} {release.version}".strip() or text) as progress:
            if needs_a_release(text) and not release.version:
                with explained_failure(), pytest_session(self.executor, planned, progress) as session:
                    release = replace(release, version=session.version)
            ground = Ground(planned, find_suite(text, release, self.options.folder), self.options)
            ground.list_files(self.executor, progress)
        return ground

    def choose(self, limit: int) -> None:
        """Plans a cell for each suspect on each release. Its file is that of the newest release where it grew."""
        newest = {(each.package, each.probe.name): each for ground in self.grounds for each in ground.suspects()}
        chosen: list[Suspect] = []
        for alike in grouped(newest.values(), lambda each: (each.package, each.look)).values():
            chosen += alike[:limit]
            self.unjudged |= {each.probe.name: alike[0].probe.name for each in alike[limit:]}
        self.planned = [
            replace(planned, probe=suspect.probe)
            for planned in self.releases
            for suspect in chosen
            if suspect.package == planned.release.package
        ]

    def judge(self, executors: Sequence[Executor], display: Display) -> None:
        if self.planned:
            queues = by_environment(self.planned)
            runner = Runner(self.out, display, reuse=not self.options.fresh)
            self.cells = runner.run([Job(executor, queues) for executor in executors])
        for place in newest_leaks(self.cells):
            if not self.cells[place].holder:  # which already says what to group it by
                self._find_site(place, display)
        for ground in self.grounds:
            ground.finish()

    def _find_site(self, place: int, display: Display) -> None:
        cell, planned = self.cells[place], self.planned[place]
        try:
            with display.working_on(planned) as progress:
                self.sites[place] = find_site(cell, planned, self.executor, progress)
        except (LeakmatrixError, ProbeFailed) as error:
            reason = error.failure.reason if isinstance(error, ProbeFailed) else error
            say(f"No allocation site was found for {cell.probe}: {reason}")

    @property
    def screened(self) -> int:
        return sum(each.kind in ("flat", "suspect") for ground in self.grounds for each in ground.results)

    def skipped(self) -> Iterator[SkippedTest]:
        yield from self.failures
        for ground in self.grounds:
            for each in (each for each in ground.results if each.kind not in ("flat", "suspect")):
                reason = redact(each.reason, Path.cwd(), ground.planned.variables)
                yield SkippedTest(probe=ground.id_of(each), version=ground.version, kind=each.kind, reason=reason)
