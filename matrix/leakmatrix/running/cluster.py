"""Runs cells on the workers of an existing dask.distributed cluster, each of which has leakmatrix installed."""

import hashlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache, partial
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from msgspec import Struct
from msgspec.structs import replace

from leakmatrix.environment.backends.choice import choose_backend
from leakmatrix.environment.interfaces import Progress
from leakmatrix.errors import LeakmatrixError, UsageError
from leakmatrix.files import write_atomically
from leakmatrix.locations import cache_dir
from leakmatrix.plan.cells import PlannedCell, Source
from leakmatrix.results.cell import Cell
from leakmatrix.results.machine import this_machine
from leakmatrix.running.display import say
from leakmatrix.running.executor import BackendName, LocalExecutor, share_memory
from leakmatrix.running.runner import Job, Queue
from leakmatrix.running.variables import report_missing
from leakmatrix.version import VERSION

if TYPE_CHECKING:
    from distributed import Client

CONNECT_SECONDS = 15
# How long a cell may wait while the cluster has no worker at all.
WORKER_SECONDS = 120
RESUME = "Run it again with --resume."
T = TypeVar("T")
Setup = tuple[BackendName, int | None]  # the back end, and the memory limit


class PackedCell(Struct, frozen=True):
    """A planned cell with the files that it names, since a worker does not share our disk."""

    planned: PlannedCell
    files: dict[str, bytes]  # the probe's, by their path from its folder, and wheels by name


@contextmanager
def cluster_jobs(address: str, queues: list[Queue], setup: Setup) -> Iterator[list[Job]]:
    """A job for each worker: first the environments that it has built, then GPU cells if it has one, then the rest."""
    with _connect(address) as client:
        workers = client.scheduler_info(n_workers=-1)["workers"]
        gpu_workers = {name for name, worker in workers.items() if worker["resources"].get("GPU")}
        try:
            surveys = client.run(_survey, [queue[0][1].source for queue in queues], setup)
        except Exception as error:
            raise LeakmatrixError(
                f"a worker cannot run cells: {error}", "Install leakmatrix on each worker."
            ) from error
        if others := {version for version, _, _ in surveys.values()} - {VERSION}:
            raise LeakmatrixError(f"a worker has leakmatrix {others.pop()}", f"Install {VERSION} on each worker.")
        own: dict[str, list[Queue]] = {name: [] for name in surveys}
        for_gpus: list[Queue] = []
        for_any: list[Queue] = []
        for place, queue in enumerate(queues):
            needs_gpu = queue[0][1].device != "cpu" and bool(gpu_workers)
            holders = [name for name in (gpu_workers if needs_gpu else surveys) if place in surveys[name][2]]
            shared = for_gpus if needs_gpu else for_any
            (min((own[name] for name in holders), key=len) if holders else shared).append(queue)
        gpu_turns, turns = iter(for_gpus), iter(for_any)
        yield [
            Job(
                RemoteExecutor(client, name, machine_id, name in gpu_workers, setup),
                chain(own[name], gpu_turns if name in gpu_workers else (), turns),
            )
            for name, (_, machine_id, _) in surveys.items()
        ]


def _connect(address: str) -> "Client":
    try:
        from distributed import Client
    except ImportError as error:
        raise UsageError(
            "--scheduler needs dask.distributed", "Install leakmatrix with its `cluster` extra."
        ) from error
    try:
        client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)  # type: ignore[no-untyped-call]
        client.wait_for_workers(1, timeout=CONNECT_SECONDS)
    except (OSError, ValueError) as error:
        raise LeakmatrixError(f"no cluster with workers answers at {address}: {error}") from error
    return client


class RemoteExecutor:
    def __init__(self, client: "Client", worker: str, machine_id: str, has_gpu: bool, setup: Setup) -> None:
        self.machine_id = machine_id
        self._client, self._worker, self._has_gpu, self._setup = client, worker, has_gpu, setup

    def key(self, planned: PlannedCell, progress: Progress) -> str | None:
        return self._call(_key, planned, progress)

    def measure(self, planned: PlannedCell, progress: Progress) -> Cell:
        report_missing(planned, ())
        return self._call(_measure, planned, progress)

    def apply(self, task: Callable[[LocalExecutor, PlannedCell], T], planned: PlannedCell, progress: Progress) -> T:
        """Any other work in the cell's environment."""
        return self._call(partial(_apply, task), planned, progress)

    def _call(self, task: Callable[[PackedCell, Setup], T], planned: PlannedCell, progress: Progress) -> T:
        """If the worker dies, the scheduler gives the cell to another."""
        place: dict[str, Any] = {"workers": [self._worker], "allow_other_workers": True}
        if self._has_gpu and planned.device != "cpu":
            place["resources"] = {"GPU": 1}
        future = self._client.submit(task, _pack(planned), self._setup, pure=False, **place)
        while True:
            progress(f"on {self._worker}")
            try:
                result: T = future.result(timeout=1)
                return result
            except TimeoutError:
                self._require_workers()
            except LeakmatrixError:
                raise
            except Exception as error:
                raise LeakmatrixError(f"the cluster lost a cell: {error!r}", RESUME) from error

    def _require_workers(self) -> None:
        try:
            self._client.wait_for_workers(1, timeout=WORKER_SECONDS)
        except OSError as error:
            raise LeakmatrixError("the cluster has no workers left", RESUME) from error


def _pack(planned: PlannedCell) -> PackedCell:
    probe = planned.probe
    files = {str(path.relative_to(probe.root)): path.read_bytes() for path in probe.files}
    wheels = map(Path, _wheel_files(planned.source))
    return PackedCell(planned, files | {wheel.name: wheel.read_bytes() for wheel in wheels})


def _wheel_files(source: Source) -> tuple[str, ...]:
    return source.recipe.wheel_files if source.recipe else ()


def _unpack(packed: PackedCell) -> PlannedCell:
    folder = (
        cache_dir()
        / "received"
        / hashlib.sha256(b"".join(chain(map(str.encode, packed.files), packed.files.values()))).hexdigest()[:16]
    )
    for name, content in packed.files.items():
        if not (folder / name).exists():
            write_atomically(folder / name, content)
    probe, source = packed.planned.probe, packed.planned.source
    files = tuple(folder / path.relative_to(probe.root) for path in probe.files)
    if recipe := source.recipe:
        source = replace(recipe, wheel_files=tuple(str(folder / Path(wheel).name) for wheel in recipe.wheel_files))
    probe = replace(probe, path=files[0], files=files, project=probe.project and folder)
    return replace(packed.planned, probe=probe, source=source)


def _executor(setup: Setup) -> LocalExecutor:
    """A new one for each task, so that a worker that lives for days does not remember a failed download.

    The caller's variables are not sent over the network, and the worker's own are not the caller's.
    """
    backend, memory = setup
    return LocalExecutor(cache(lambda: choose_backend(backend, say)), share_memory(1, memory)[1], callers={})


def _survey(sources: list[Source], setup: Setup) -> tuple[str, str, set[int]]:
    executor = _executor(setup)
    portable = {place: each for place, each in enumerate(sources) if not _wheel_files(each)}
    return VERSION, this_machine().id, {place for place, source in portable.items() if executor.is_built(source)}


def _key(packed: PackedCell, setup: Setup) -> str | None:
    return _executor(setup).key(_unpack(packed), lambda _: None)


def _apply(task: Callable[[LocalExecutor, PlannedCell], T], packed: PackedCell, setup: Setup) -> T:
    return task(_executor(setup), _unpack(packed))


def _measure(packed: PackedCell, setup: Setup) -> Cell:
    return _executor(setup).measure(_unpack(packed), lambda _: None)
