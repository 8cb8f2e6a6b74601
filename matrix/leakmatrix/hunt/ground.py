"""One suite on one release: lists its files, and shares out those that are not screened yet."""

import math
from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from msgspec.structs import replace

from leakmatrix.analysis.rows import grouped
from leakmatrix.catalogue.model import Handling, Mounts, Probe
from leakmatrix.catalogue.probes import with_options
from leakmatrix.environment.model import Progress
from leakmatrix.errors import LeakmatrixError, Unavailable, UsageError
from leakmatrix.hunt.journal import Journal
from leakmatrix.hunt.model import Screened
from leakmatrix.hunt.screening import Batch, Part, describe
from leakmatrix.hunt.session import pytest_session
from leakmatrix.hunt.suites import ANY_TEST, Suite
from leakmatrix.measure.link import ProbeFailed
from leakmatrix.plan.model import PlannedCell
from leakmatrix.running.executor import LocalExecutor
from leakmatrix.text import digest
from leakmatrix.version import VERSION

# More share the cost of starting; fewer make it cheaper to start again after a crash.
FILES_IN_A_BATCH = 12


@dataclass(frozen=True, kw_only=True)
class HuntOptions:
    folder: Path  # for journals and fetched tests
    keyword: str
    slow: float
    shard: Part
    fresh: bool
    mounts: Mounts
    handling: Handling


@dataclass(frozen=True)
class Suspect:
    package: str
    probe: Probe
    look: Hashable  # equal for those that screening cannot tell apart


@contextmanager
def explained_failure() -> Iterator[None]:
    try:
        yield
    except ProbeFailed as failed:
        reason = describe(failed.failure)
        is_lacking = "No module named" in reason or "unrecognized arguments" in reason
        advice = "Install what is missing there or, with a TARGET, add it with --with." * is_lacking
        raise Unavailable(reason, advice) from failed


class Ground:
    def __init__(self, planned: PlannedCell, suite: Suite, options: HuntOptions) -> None:
        self.planned, self._suite, self._options = planned, suite, options
        self.version = planned.release.version
        self.journals: dict[str, Journal] = {}
        self._unreadable: dict[str, str] = {}
        self._probes: dict[str, Probe] = {}

    def list_files(self, executor: LocalExecutor, progress: Progress) -> None:
        options = self._options
        whole, place = self._suite.whole()
        planned = replace(self.planned, probe=replace(whole, mounts=options.mounts, handling=options.handling))
        with explained_failure(), pytest_session(executor, planned, progress) as session:
            progress("listing the test files")
            found = session.collect([place], "", "", only_files=True)
        self.version, self._unreadable = self.version or session.version, found.unreadable
        if not (found.files or found.unreadable):
            raise Unavailable(f"pytest finds no test file in {whole.module or whole.path.name}")
        # The key of a cell stands for the environment and the variables. An existing interpreter has none.
        where = executor.key(planned, progress) or ascii((planned.source, planned.variables))
        asked = ascii((VERSION, where, self._suite, options.keyword, options.slow, options.shard))
        for file in found.files:
            try:
                self._probes[file] = self.probe(file)
            except UsageError as error:
                self._unreadable[file] = str(error)
                continue
            name = digest(asked, file, self._probes[file].sha256)
            self.journals[file] = Journal(options.folder / "screened" / f"{name}.jsonl")
            if options.fresh:
                self.journals[file].discard()

    def probe(self, file: str, test: str = ANY_TEST) -> Probe:
        return with_options(self._suite.probe(file, test), None, (), self._options.mounts, self._options.handling)

    def id_of(self, result: Screened) -> str:
        return self._suite.place(result.file) + f"::{result.test}" * bool(result.test)

    @property
    def results(self) -> list[Screened]:
        unreadable = [
            Screened(file=file, test="", kind="unreadable", reason=why) for file, why in self._unreadable.items()
        ]
        return unreadable + [each for journal in self.journals.values() for each in journal.results.values()]

    def suspects(self) -> Iterator[Suspect]:
        for each in sorted(self.results, key=lambda each: (each.file, each.test)):
            if each.kind == "suspect":
                probe = self.probe(each.file, each.test)
                yield Suspect(self.planned.release.package, probe, _look(each))

    def finish(self) -> None:
        """Nothing records the packages of an existing interpreter, so only an unfinished hunt in one is resumed."""
        for journal in () if self.planned.source.is_reusable else self.journals.values():
            journal.path.unlink(missing_ok=True)

    def batches(self, jobs: int) -> Iterator[tuple[Batch, PlannedCell]]:
        """Each is from one folder, since pytest cannot load two test files of the same name."""
        options = self._options
        waiting = [file for file, journal in self.journals.items() if not journal.is_finished]
        size = min(FILES_IN_A_BATCH, math.ceil(len(waiting) / jobs))
        folders = grouped(waiting, lambda file: PurePosixPath(file).parent).values()
        groups = [files[start : start + size] for files in folders for start in range(0, len(files), size)]
        for files in groups:
            shown = dict.fromkeys(path for file in files for path in self._probes[file].files)
            shares = math.ceil(jobs / len(groups))
            batch = Batch(
                places={file: self._suite.place(file) for file in files},
                selection=self._suite.selection,
                keyword=options.keyword,
                slow=options.slow,
                shard=options.shard,
                done=frozenset((file, test) for file in files for test in self.journals[file].results),
            )
            planned = replace(self.planned, probe=replace(self._probes[files[0]], files=tuple(shown)))
            yield from ((replace(batch, share=(share + 1, shares)), planned) for share in range(shares))

    def record(self, result: Screened) -> None:
        if result.file in self.journals:
            self.journals[result.file].add(result)
        elif result.test:
            raise LeakmatrixError(f"pytest ran {self.id_of(result)}, which is not among the files that it listed")
        else:
            self._unreadable[result.file] = result.reason


def _look(suspect: Screened) -> Hashable:
    """A line that they share, or else one function, in any class and with any parameters, at much the same rate."""
    function = suspect.test.partition("[")[0].rpartition("::")[2]
    return suspect.line or (suspect.file, function, round(math.log2(max(1, suspect.rate))))
