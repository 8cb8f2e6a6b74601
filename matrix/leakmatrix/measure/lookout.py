"""Takes snapshots of every process of a running program, in a thread of its own, and keeps what they show."""

import threading
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass, field

import psutil

from leakmatrix import units
from leakmatrix.measure import access
from leakmatrix.measure.installed import Installed
from leakmatrix.sightings import Sighting, Watch
from leakmatrix.snapshot.changes import Change, Observer
from leakmatrix.snapshot.memory import ProcMemory, Unreadable

FIRST_SECONDS, SHORTEST_GAP_SECONDS, GAPS_PER_WATCH = 0.5, 1.5, 12
MOST_PROCESSES = 32
MANY_MODULES = 10  # a running service imports fewer on first use
WORTH_A_NOTE = 0.1  # of the program's memory: nobody needs to hear that a shell could not be read
WORKING_BYTES = 32 << 20  # what a snapshot needs, beside a share of the process's size


@dataclass
class _Followed:
    program: str
    observer: Observer = field(default_factory=Observer)
    sightings: list[Sighting] = field(default_factory=list)
    snapshots: int = 0


class Lookout:
    def __init__(self, processes: Callable[[], list[psutil.Process]], clock: Callable[[], float]) -> None:
        self._processes, self._clock = processes, clock
        self._followed: dict[psutil.Process, _Followed] = {}
        self._installed, self._packages = Installed(), dict[str, str]()
        self._stop = threading.Event()
        self._seen, self._imported_until = Watch(), 0.0

    def start(self) -> None:
        if psutil.LINUX:
            threading.Thread(target=self._run, daemon=True).start()
        else:
            self._seen = Watch(unread=["A process's memory can be read only on Linux."])

    def stop(self) -> None:
        self._stop.set()

    def seen(self) -> Watch:
        """As of the last whole round."""
        return self._seen

    def _run(self) -> None:
        due = FIRST_SECONDS
        while not self._stop.wait(due - self._clock()):
            now = self._clock()
            due = now + max(SHORTEST_GAP_SECONDS, now / GAPS_PER_WATCH)
            self._round()

    def _round(self) -> None:
        sizes = {process: size for process in self._processes() if (size := _written(process))}
        largest = sorted(sizes, key=sizes.__getitem__, reverse=True)
        unread = [f"Only the {MOST_PROCESSES} largest processes were read."] * (len(sizes) > MOST_PROCESSES)
        notes: dict[str, list[psutil.Process]] = {}
        for process in largest[:MOST_PROCESSES]:
            for note in self._look(process, sizes[process]):
                notes.setdefault(note.replace(str(process.pid), "{pid}"), []).append(process)
        for note, processes in notes.items():
            if sum(sizes[process] for process in processes) >= WORTH_A_NOTE * sum(sizes.values()):
                unread.append(note.replace("{pid}", str(processes[0].pid)))
        alive = {process: each for process, each in self._followed.items() if _written(process)}
        if not alive and self._followed:  # the last snapshots before the program's end are the ones that tell
            return
        self._followed = alive
        self._seen = Watch(
            sightings=[sighting for each in alive.values() for sighting in each.sightings],
            snapshots=max((each.snapshots for each in alive.values()), default=0),
            unread=unread,
            python=max((each.observer.python for each in alive.values()), default=""),
            packages=dict(self._packages),
            imported_until=self._imported_until,
        )

    def _look(self, process: psutil.Process, size: int) -> list[str]:
        """Sentences on what could not be read."""
        pid = process.pid
        if (room := access.room()) < size + WORKING_BYTES:
            return [
                f"Process {pid} was not read, since that may take {units.size(size + WORKING_BYTES)} and only "
                f"{units.size(max(0, room))} is free here. Run this outside its container, or with more memory."
            ]
        try:
            try:
                with closing(ProcMemory(pid)) as memory:
                    return self._take_snapshot(process, memory)
            except PermissionError:
                return [access.why_closed(process)]
        except (psutil.Error, Unreadable, ProcessLookupError, FileNotFoundError):
            return []  # it has ended
        except Exception as error:  # memory that changes under us can hold anything; the curve must go on
            return [f"The last snapshot of process {pid} failed with {type(error).__name__}."]

    def _take_snapshot(self, process: psutil.Process, memory: ProcMemory) -> list[str]:
        followed, program = self._followed.get(process), process.exe()
        if not followed or followed.program != program:
            followed = self._followed[process] = _Followed(program)
        seconds, known = round(self._clock(), 3), followed.observer.modules
        changes = followed.observer.look(memory, seconds)
        if followed.snapshots and len(followed.observer.modules - known) >= MANY_MODULES:
            self._imported_until = seconds
        if not _written(process):
            return []
        sightings = [self._sighting(change, process.pid) for change in changes]
        # A cache that has become full grows no more, and is still the reason why memory rose.
        named = {each.holder for each in sightings}
        full = [each for each in followed.sightings if each.limit and each.counts[-1] >= each.limit]
        followed.sightings = sightings + [each for each in full if each.holder not in named]
        followed.snapshots += 1
        packages = (self._installed.package_of(module, process.pid) for module in followed.observer.modules)
        self._packages |= {name: version for name, version in filter(None, packages) if version}
        return [f"Process {process.pid} could be read only in part: {each}." for each in followed.observer.problems]

    def _sighting(self, change: Change, pid: int) -> Sighting:
        kept_by, version = "", ""
        if keeper := change.keeper:
            own = "" if change.kind == "native" else "python" if keeper.is_standard else "workload"
            kept_by, version = self._installed.package_of(keeper, pid) or (own, "")
        fields = {name: value for name, value in vars(change).items() if name != "keeper"}
        return Sighting(**fields, pid=pid, kept_by=kept_by, version=version)


def _written(process: psutil.Process) -> int:
    """0 once it has ended."""
    try:
        sizes = process.memory_info()
        return int(sizes.rss - sizes.shared) if process.is_running() else 0
    except psutil.Error:
        return 0
