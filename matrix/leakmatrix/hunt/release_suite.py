"""One suite on one release: its files, what has been screened of them, and the batches that remain."""

import math
import threading
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

import msgspec
from msgspec.structs import replace

from leakmatrix.analysis.rows import grouped
from leakmatrix.catalogue.probes import with_options
from leakmatrix.catalogue.specs import Handling, Mounts, Probe
from leakmatrix.environment.interfaces import Progress
from leakmatrix.errors import LeakmatrixError, Unavailable, UsageError
from leakmatrix.hunt.pytest_session import pytest_session
from leakmatrix.hunt.screening import Batch, Name, Part, Screened, describe, unreadable
from leakmatrix.hunt.suites import ANY_TEST, Suite
from leakmatrix.measure.link import ProbeFailed
from leakmatrix.plan.cells import PlannedCell
from leakmatrix.results.redaction import Redactor
from leakmatrix.running.executor import LocalExecutor
from leakmatrix.text import digest
from leakmatrix.version import VERSION

# More share the cost of starting; fewer make it cheaper to start again after a crash.
FILES_IN_A_BATCH = 12
_decode = msgspec.json.Decoder(Screened | None).decode


@dataclass(frozen=True, kw_only=True)
class HuntOptions:
    folder: Path  # for journals and fetched tests
    keyword: str
    slow: float
    slow_budget: float
    shard: Part
    limit: int
    most_unscreened: float  # a share of the tests
    fresh: bool
    resume: bool
    mounts: Mounts
    handling: Handling


class Journal:
    """What is screened of one file, a line for each test. A line of `null` says that the file is finished."""

    def __init__(self, path: Path) -> None:
        self.path, self._lock = path, threading.Lock()
        self.results: dict[str, Screened] = {}
        self.is_finished, self._is_whole = False, True
        for line in path.read_bytes().splitlines() if path.exists() else ():
            with suppress(msgspec.DecodeError):  # the line that an interrupt cut
                self._take(_decode(line))

    def add(self, entry: Screened | None, *, is_secret: bool = False) -> None:
        """A test with a secret in its id stays off the disk, and is screened again by a hunt that resumes."""
        with self._lock:
            self._take(entry)
            self._is_whole &= not is_secret
            if self._is_whole or (entry and not is_secret):
                self.path.parent.mkdir(parents=True, exist_ok=True)
                with self.path.open("ab") as stream:
                    stream.write(b"\n" + msgspec.json.encode(entry))

    def discard(self) -> None:
        self.path.unlink(missing_ok=True)
        self.results, self.is_finished = {}, False

    def _take(self, entry: Screened | None) -> None:
        if entry:
            self.results[entry.test] = entry
        else:
            self.is_finished = True


@contextmanager
def explained_failure(planned: PlannedCell) -> Iterator[None]:
    try:
        yield
    except ProbeFailed as failed:
        reason = describe(failed.failure)
        is_lacking = "No module named" in reason or "unrecognized arguments" in reason
        advice = "Install what is missing there or, in an environment that is built, add it with --with." * is_lacking
        raise Unavailable(Redactor(planned).message(reason), advice) from failed


class ReleaseSuite:
    def __init__(self, planned: PlannedCell, suite: Suite, options: HuntOptions, *, is_users: bool) -> None:
        """Nothing records what the user's own tests read, so only their word lets an earlier screening stand."""
        self.planned, self._suite, self._options = planned, suite, options
        self.is_reusable = planned.source.is_reusable and not (is_users or options.mounts or options.handling.network)
        self.version = planned.release.version
        self.redactor = Redactor(replace(planned, probe=self._whole()[0]))
        self.journals: dict[str, Journal] = {}
        self.messages: dict[Name, str] = {}  # the whole reasons, which are for the terminal only
        self._unreadable: dict[str, Screened] = {}
        self._probes: dict[str, Probe] = {}

    def _whole(self) -> tuple[Probe, str]:
        whole, place = self._suite.whole()
        return replace(whole, mounts=self._options.mounts, handling=self._options.handling), place

    def list_files(self, executor: LocalExecutor, progress: Progress) -> None:
        options, (whole, place) = self._options, self._whole()
        planned = replace(self.planned, probe=whole)
        with explained_failure(planned), pytest_session(executor, planned, progress) as session:
            progress("listing the test files")
            found = session.collect([place], "", "", only_files=True)
        self.version = self.version or session.version
        if not (found.files or found.unreadable):
            raise Unavailable(f"pytest finds no test file in {whole.module or whole.path.name}")
        for file, reason in found.unreadable.items():
            self.record(unreadable(file, reason))
        # The key of a cell stands for the environment and the variables. An existing interpreter has none.
        where = executor.key(planned, progress) or ascii((planned.source, planned.variables))
        asked = ascii((VERSION, where, self._suite, options.keyword, options.slow, options.shard, options.handling))
        for file in found.files:
            try:
                self._probes[file] = self.probe(file)
            except UsageError as error:
                self.record(unreadable(file, str(error)))
                continue
            name = digest(asked, file, self._probes[file].sha256)
            self.journals[file] = Journal(options.folder / "screened" / f"{name}.jsonl")
            if options.fresh or not (self.is_reusable or options.resume):
                self.journals[file].discard()

    def probe(self, file: str, test: str = ANY_TEST) -> Probe:
        return with_options(self._suite.probe(file, test), None, (), self._options.mounts, self._options.handling)

    def id_of(self, result: Screened) -> str:
        return self.redactor.name(self._suite.place(result.file) + f"::{result.test}" * bool(result.test))

    @property
    def results(self) -> list[Screened]:
        screened = (each for journal in self.journals.values() for each in journal.results.values())
        return [*self._unreadable.values(), *screened]

    def finish(self) -> None:
        for journal in () if self.is_reusable else self.journals.values():
            journal.path.unlink(missing_ok=True)

    def batches(self, jobs: int, chosen: Collection[Name] | None = None) -> Iterator[tuple[Batch, PlannedCell]]:
        """Of the chosen tests, or else of all that remain. Each is from one folder, since pytest cannot load two test
        files of the same name."""
        options = self._options
        if chosen is None:
            waiting = [file for file, journal in self.journals.items() if not journal.is_finished]
            done = frozenset(each.name for each in self.results)
        else:
            waiting, done = sorted({file for file, _ in chosen}.intersection(self.journals)), frozenset()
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
                done=frozenset(name for name in done if name[0] in files),
                chosen=frozenset(chosen or ()),
            )
            planned = replace(self.planned, probe=replace(self._probes[files[0]], files=tuple(shown)))
            yield from ((replace(batch, share=(share + 1, shares)), planned) for share in range(shares))

    def record(self, result: Screened) -> None:
        if result.reason:
            self.messages[result.name] = self.redactor.message(result.reason)
            result = replace(result, reason=self.redactor.reason(result.reason))
        if result.file in self.journals:
            self.journals[result.file].add(result, is_secret=self.redactor.name(result.test) != result.test)
        elif result.test:
            raise LeakmatrixError(f"pytest ran {self.id_of(result)}, which is not among the files that it listed")
        else:
            self._unreadable[result.file] = result
