"""Works through a plan: reuses what is stored, measures the rest, and stores each cell as it ends."""

import math
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import dataclass
from itertools import chain, pairwise, product
from pathlib import Path

from msgspec.structs import replace

from leakmatrix.environment.interfaces import Progress
from leakmatrix.plan.cells import PlannedCell, Source
from leakmatrix.results import store
from leakmatrix.results.cell import Cell
from leakmatrix.results.redaction import holds_source, is_private
from leakmatrix.running.cells import judged_again, stored_name
from leakmatrix.running.display import LONGER, REUSED, Display, say
from leakmatrix.running.executor import Executor
from leakmatrix.samples import METHOD
from leakmatrix.verdict.judgement import Verdict
from leakmatrix.verdict.witness import is_too_coarse
from leakmatrix.version import VERSION

SAME_RATE = 0.2
CURED = "Measured again with that setting"  # marks the advice of `explain`
Queue = deque[tuple[int, PlannedCell]]  # one environment's cells, with their places in the plan


@dataclass(frozen=True)
class Job:
    """Measures one cell at a time. It empties each queue in turn; other jobs may be given the same ones."""

    executor: Executor
    queues: Iterable[Queue]


class _Stopped(BaseException):
    pass


def by_environment(plan: Sequence[PlannedCell]) -> list[Queue]:
    queues: dict[tuple[Source, str], Queue] = {}
    for place, planned in enumerate(plan):
        queues.setdefault((planned.source, planned.device), deque()).append((place, planned))
    return list(queues.values())


def shard(plan: Sequence[PlannedCell], index: int, count: int) -> list[PlannedCell]:
    """Deals out whole environments, so that no two shards build the same one. What needs no build goes by the cell."""
    lots = [planned.source if planned.source.recipe else place for place, planned in enumerate(plan)]
    turns = {lot: turn for turn, lot in enumerate(dict.fromkeys(lots))}
    return [planned for planned, lot in zip(plan, lots, strict=True) if turns[lot] % count == index - 1]


def local_jobs(executor: Executor, queues: list[Queue], count: int) -> list[Job]:
    """Each job takes an environment of its own while there is one, and then helps with the last."""
    unclaimed = iter(queues)
    return [Job(executor, chain(unclaimed, reversed(queues))) for _ in range(count)]


class Runner:
    def __init__(self, folder: Path, display: Display, *, reuse: bool = True, resume: bool = False) -> None:
        """With `resume`, the user says that nothing which their workload reads has changed since it was stored."""
        self._folder = folder
        self._display = display
        self._reuse, self._resume = reuse, resume
        self.measured: set[str] = set()  # the keys of this command's own cells
        self._stop = threading.Event()

    def run(self, jobs: Sequence[Job]) -> list[Cell]:
        """The cells, in the plan's order."""
        done: dict[int, Cell] = {}
        measured_by: dict[int, tuple[Executor, PlannedCell]] = {}
        machines = {job.executor.machine_id for job in jobs}

        def work(job: Job) -> None:
            for queue in job.queues:
                while taken := _take(queue):
                    done[taken[0]] = self.cell(job.executor, taken[1], machines)
                    measured_by[taken[0]] = job.executor, taken[1]

        if len(jobs) == 1:
            work(jobs[0])
        else:
            self._in_threads(work, jobs)
        while pair := next(
            (each for each in _neighbours(done) if _needs_longer_look(done[each[0]], done[each[1]])), None
        ):
            done[pair[0]] = self.as_witness(*measured_by[pair[0]], done[pair[0]], done[pair[1]])
        return self.settle_missing_apis([done[place] for place in sorted(done)])

    def cell(self, executor: Executor, planned: PlannedCell, machines: Iterable[str] = ()) -> Cell:
        with self._display.working_on(planned) as show:

            def progress(text: str) -> None:
                if self._stop.is_set():
                    raise _Stopped
                show(text)

            stored = self.stored(executor, planned, progress, machines)
            cell = stored or executor.measure(planned, progress)
            if not stored:
                progress("")  # a build that the interrupt broke is no result
                cell = self._save_new(cell)
        self._display.finished(cell, REUSED if stored else "")
        return cell

    def stored(
        self, executor: Executor, planned: PlannedCell, progress: Progress, machines: Iterable[str] = ()
    ) -> Cell | None:
        """Only answers are reused, and only those of today's measurements that today's rule still gives."""
        if not self._reuse or not (key := executor.key(planned, progress)):
            return None
        if not (_reads_only_what_is_hashed(planned) or self._resume or key in self.measured):
            return None
        for machine in (executor.machine_id, *machines):
            cell = store.find(self._folder, stored_name(planned), key, machine)
            if cell and (cell.samples.method != METHOD or holds_source(cell) == is_private(planned.probe)):
                continue
            if cell and cell.tool != VERSION:
                cell = judged_again(cell, cell.samples)
                store.save(self._folder, cell)
            if cell and cell.verdict.is_answer:
                return cell
        return None

    def as_witness(self, executor: Executor, planned: PlannedCell, cell: Cell, leak: Cell) -> Cell:
        """The cell, measured for longer if the leak beside it was too small to have shown."""
        if not _needs_longer_look(cell, leak):
            return cell
        with self._display.working_on(planned) as progress:
            cell = executor.measure(replace(planned, wanted_floor=leak.bytes_per_step), progress)
        cell = self._save_new(cell)
        self._display.finished(cell, f"{LONGER}, to rule out the leak in {leak.version}")
        return cell

    def confirmed(self, executor: Executor, planned: PlannedCell, cell: Cell) -> Cell:
        """The cell, judged with a second fresh process. A leak by trend already has one."""
        if len(cell.samples.traces) > 1:
            return cell
        with self._display.working_on(planned) as progress:
            again = executor.measure(planned, progress).samples
        cell = judged_again(
            cell, replace(cell.samples, traces=cell.samples.traces + again.traces[:1], failure=again.failure)
        )
        store.save(self._folder, cell)
        self._display.finished(cell, "confirmed" if cell.verdict.is_answer else "not confirmed")
        return cell

    def settle_missing_apis(self, cells: list[Cell]) -> list[Cell]:
        """A name that a probe cannot find is the release's lack if the probe runs on another, and else its fault."""
        working = {(cell.package, cell.probe) for cell in cells if cell.steps}
        return [self._as_lacking(cell) if (cell.package, cell.probe) in working else cell for cell in cells]

    def _save_new(self, cell: Cell) -> Cell:
        """What `explain` found stays for as long as the growth is the same."""
        old = store.find(self._folder, cell.probe, cell.key, cell.machine.id)
        if old and (old.explanation or CURED in old.advice):
            if _is_same_growth(old, cell):
                advice = old.advice if CURED in old.advice else cell.advice
                cell = replace(cell, explanation=old.explanation, advice=advice)
            else:
                say(f"{cell.probe} no longer measures as it did, so what `leakmatrix explain` stored is dropped.")
        store.save(self._folder, cell)
        self.measured.add(cell.key)
        return cell

    def _as_lacking(self, cell: Cell) -> Cell:
        failure = cell.samples.failure
        if cell.verdict is not Verdict.ERROR or not failure or failure.kind != "missing_api" or cell.steps:
            return cell
        cell = judged_again(cell, replace(cell.samples, works_elsewhere=True))
        store.save(self._folder, cell)
        return cell

    def _in_threads(self, work: Callable[[Job], None], jobs: Sequence[Job]) -> None:
        with ThreadPoolExecutor(len(jobs)) as pool:
            try:
                for job in as_completed([pool.submit(work, job) for job in jobs]):
                    job.result()
            except BaseException:
                self._stop.set()
                raise


def _reads_only_what_is_hashed(planned: PlannedCell) -> bool:
    """A user's workload may read any file, from C code or a child process too, and no key can stand for those."""
    probe = planned.probe
    return probe.catalogued and not (probe.mounts or probe.handling.network or planned.variables)


def _is_same_growth(old: Cell, new: Cell) -> bool:
    is_alike = (old.verdict, old.evidence, old.holder) == (new.verdict, new.evidence, new.holder)
    return is_alike and math.isclose(old.bytes_per_step or 0, new.bytes_per_step or 0, rel_tol=SAME_RATE)


def _needs_longer_look(cell: Cell, leak: Cell) -> bool:
    """Unless that has been tried."""
    return is_too_coarse(cell, leak) and 0 < (leak.bytes_per_step or 0) < (cell.samples.wanted_floor or math.inf)


def _neighbours(cells: dict[int, Cell]) -> Iterator[tuple[int, int]]:
    """The places of answers to the same probe on releases that follow each other, both ways round.

    A release that a longer look left without an answer keeps its place. Otherwise each release behind it would be
    measured for as long, one after another.
    """
    lines: dict[tuple[str, ...], dict[str, list[int]]] = {}
    for place, cell in sorted(cells.items()):
        if cell.verdict.is_answer or cell.samples.wanted_floor:
            line = lines.setdefault((cell.package, cell.probe, cell.device, cell.variant), {})
            line.setdefault(cell.version, []).append(place)
    for older, newer in chain.from_iterable(pairwise(line.values()) for line in lines.values()):
        yield from chain(product(older, newer), product(newer, older))


def _take(queue: Queue) -> tuple[int, PlannedCell] | None:
    try:
        return queue.popleft()
    except IndexError:
        return None
