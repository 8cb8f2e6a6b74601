"""Runs the agent in a confined container, which ends when this process does."""

import errno
import os
import resource
import socket
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import docker
from docker.errors import APIError, NotFound
from docker.types import DeviceRequest, LogConfig, Mount, Ulimit
from docker.utils.socket import STDOUT, frames_iter

from leakmatrix.catalogue.specs import Probe
from leakmatrix.environment.backends.docker.engine import (
    OWNER_LABEL,
    RUN_LABEL,
    NoEngine,
    engine_errors,
    owner,
    remove_container,
)
from leakmatrix.environment.backends.docker.mounts import Shown, bind, can_layer, own_user, writable_by_anyone
from leakmatrix.environment.backends.docker.running_container import is_on_this_machine
from leakmatrix.environment.backends.pipes import Pipes
from leakmatrix.environment.cache.entries import remove_tree, scratch
from leakmatrix.environment.devices import DRI, visible_device
from leakmatrix.environment.interfaces import Launch, Origin, Process
from leakmatrix.environment.sandbox.launching import gate_settings
from leakmatrix.environment.sandbox.quota import Quota
from leakmatrix.errors import Unavailable
from leakmatrix.locations import AGENT

EXIT_SECONDS = 5
# The engine hears of an out-of-memory kill a moment after the agent does.
EVENT_DELAY_SECONDS = 0.3
_INSIDE = "/leakmatrix"


@dataclass(frozen=True)
class DockerEnvironment:
    engine: docker.APIClient
    origin: Origin
    image: str
    pythons: Sequence[str]  # the first that starts is used
    variables: Mapping[str, str]
    user: str = ""  # the image's own, unless that is root
    workdir: str | None = None  # set for a user's image, whose own code then comes before the files beside the probe
    bytecode: Path | None = None  # where Python may keep what it compiles, for the image's next start

    @contextmanager
    def start(self, launch: Launch) -> Iterator[Process]:
        with scratch() as run, writable_by_anyone(launch.output):
            try:
                process = self._start(launch, run)
                try:
                    yield process
                finally:
                    process.stop()
            finally:
                self._empty(run)

    def _start(self, launch: Launch, run: Path) -> "_Container":
        for layering in (True, False) if can_layer(self.engine) else (False,):
            try:
                return self._start_with(launch, self._mounts(launch, run / f"{layering:d}", layering), run)
            except NoEngine as error:
                if not (layering and "mount" in str(error)):  # an engine may be unable to mount an overlay
                    raise
        raise AssertionError

    def _start_with(self, launch: Launch, mounts: list[Mount], run: Path) -> "_Container":
        for python in self.pythons:
            with engine_errors():
                process = _Container(self.engine, self._create(python, launch, mounts, run))
                try:
                    process.start(run, launch)
                    return process
                except BaseException as error:
                    process.stop()
                    cause = str(error.explanation) if isinstance(error, APIError) else ""
                    if launch.device != "cpu" and any(word in cause for word in ("device", "nvidia", "CDI")):
                        advice = "Install the NVIDIA Container Toolkit, or use --backend local."
                        raise Unavailable(f"Docker cannot reach the GPU: {cause}", advice) from error
                    if not any(words in cause for words in ("exec: ", "executable file")):
                        raise
        raise Unavailable(
            f"the image has no {' or '.join(self.pythons)} on its PATH that its user can run",
            "Its entry point is not run. If that sets PATH, give PATH as a variable of the run.",
        )

    def _create(self, python: str, launch: Launch, mounts: list[Mount], run: Path) -> str:
        probe, handling = launch.probe, launch.probe.handling
        user = self.user or own_user(self.engine)
        own = {
            "LEAKMATRIX_PROBE": f"{_INSIDE}/probe/{probe.path.relative_to(_shown_folder(probe))}",
            "LEAKMATRIX_WORKLOAD": launch.workload,
            **({"LEAKMATRIX_IN_IMAGE": "1"} if self.workdir else {}),
            "LEAKMATRIX_SCRATCH": "/tmp",
            "TMPDIR": "/tmp",
            "LEAKMATRIX_SHM": "private",
            **(gate_settings(network=handling.network, isolated=True) if handling.sandbox else {}),
            **({"LEAKMATRIX_OUTPUT": f"{_INSIDE}/output"} if launch.output else {}),
            **({"PYTHONPYCACHEPREFIX": f"{_INSIDE}/bytecode"} if self._bytecode_for(probe) else {}),
        }
        # An image's own user may have packages in its home. Any other has no entry in /etc/passwd to be named from.
        account = {} if self.user else {"HOME": "/tmp", "USER": "probe"}
        created = self.engine.create_container(
            self.image,
            entrypoint=[python, f"{_INSIDE}/agent/main.py"],
            user=user,
            environment={**account, **self.variables, **launch.variables, **own},
            working_dir=self.workdir or (f"{_INSIDE}/probe" if _runs_in_its_folder(probe) else "/tmp"),
            stdin_open=True,  # the SDK adds "once": the agent's input closes with our connection
            labels={OWNER_LABEL: owner(), RUN_LABEL: run.name},
            healthcheck={"test": ["NONE"]},
            use_config_proxy=False,
            host_config=self.engine.create_host_config(mounts=mounts, **_confinement(launch, user), **_devices(launch)),
        )
        return str(created["Id"])

    def _mounts(self, launch: Launch, run: Path, layering: bool) -> list[Mount]:
        probe = launch.probe
        shown = Shown(run, layering=layering, sandbox=probe.handling.sandbox, as_owner=not self.user)
        agent_files = [path for path in AGENT.rglob("*") if path.is_file() and "__pycache__" not in path.parts]
        return [
            shown.read_only(AGENT, f"{_INSIDE}/agent", agent_files),
            *(shown.read_only(tool, str(tool)) for tool in launch.tools),
            *shown.writable(_shown_folder(probe), f"{_INSIDE}/probe", probe.files),
            *(mount for path, inside in probe.mounts for mount in shown.writable(path, str(inside))),
            shown.empty("/tmp"),  # on disk, as on the local back end: in a tmpfs, a log file would count as a leak
            *([bind(launch.output, f"{_INSIDE}/output")] if launch.output else []),
            *([bind(bytecode, f"{_INSIDE}/bytecode")] if (bytecode := self._bytecode_for(probe)) else []),
        ]

    def _bytecode_for(self, probe: Probe) -> Path | None:
        """Compiling torch anew takes seconds of each start. No workload of the user's may leave code to a later run."""
        return self.bytecode if probe.catalogued else None

    def _empty(self, run: Path) -> None:
        """The engine, and an image's own user, leave files that only root can delete."""
        for folder in run.iterdir():
            remove_tree(folder)
        for python in self.pythons if any(run.iterdir()) else ():
            with suppress(NoEngine), engine_errors():
                settings: dict[str, Any] = {"mounts": [bind(run, _INSIDE)], "network_mode": "none", "auto_remove": True}
                created = self.engine.create_container(
                    self.image,
                    entrypoint=[python, "-S", "-c", f"import shutil; shutil.rmtree({_INSIDE!r}, True)"],
                    user="0:0",
                    labels={OWNER_LABEL: owner(), RUN_LABEL: run.name},
                    host_config=self.engine.create_host_config(**settings),
                )
                self.engine.start(created["Id"])
                self.engine.wait(created["Id"], condition="removed")
                return


def _runs_in_its_folder(probe: Probe) -> bool:
    """Scripts and tests open files by relative paths. A probe starts in a folder that it can write to."""
    return bool(probe.test or probe.is_program)


def _shown_folder(probe: Probe) -> Path:
    """A script in a subfolder is run from the current one, as it would be here."""
    here = Path.cwd().resolve()
    is_below = probe.path.is_relative_to(here) and not Path.home().is_relative_to(here)
    return here if is_below and not probe.test and _runs_in_its_folder(probe) else probe.root


def _confinement(launch: Launch, user: str) -> dict[str, Any]:
    memory, handling = launch.limits.memory, launch.probe.handling
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    return {
        "network_mode": "host" if handling.network or not handling.sandbox else "none",
        "cap_drop": ["ALL"],
        "cap_add": ["DAC_OVERRIDE", "FOWNER"] if user == "0:0" else [],  # root can write others' files
        # SELinux would deny the mounts, unless the user's files were labelled anew.
        "security_opt": ["no-new-privileges", "label=disable"],
        "shm_size": memory,
        "mem_limit": memory,
        "memswap_limit": memory,
        "pids_limit": launch.limits.tasks,
        # As many descriptors as on the local back end, so that the two agree.
        "ulimits": [Ulimit(name="core", soft=0, hard=0), Ulimit(name="nofile", soft=soft, hard=hard)],
        "log_config": LogConfig(type="none"),
        "auto_remove": True,
    }


def _devices(launch: Launch) -> dict[str, Any]:
    if launch.device == "cuda":
        return {"device_requests": [DeviceRequest(device_ids=[visible_device()], capabilities=[["gpu"]])]}
    if launch.device == "gpu":
        return {"devices": [str(DRI)], "group_add": sorted({str(node.stat().st_gid) for node in DRI.glob("renderD*")})}
    return {}


class _Container(Pipes):
    def __init__(self, engine: docker.APIClient, container: str) -> None:
        super().__init__()
        self.pid: int | None = None
        self.quota: Quota | None = None
        self._engine = engine
        self._id = container
        self._since = time.time()
        self._stream: Any = None
        self._reader = threading.Thread(target=self._read, daemon=True)

    def start(self, run: Path, launch: Launch) -> None:
        if launch.probe.handling.sandbox:
            self.quota = Quota([run], launch.limits.writes, self._written_to_image)
        streams = dict.fromkeys(("stdin", "stdout", "stderr", "stream"), 1)
        self._stream = self._engine.attach_socket(self._id, params=streams)
        self._engine.start(self._id)
        self._reader.start()
        with suppress(NotFound):
            pid = self._engine.inspect_container(self._id)["State"]["Pid"]
            self.pid = pid if is_on_this_machine(pid, self._id) else None

    def _written_to_image(self) -> int:
        with engine_errors():
            found = self._engine.containers(size=True, filters={"id": self._id})
        return sum(each.get("SizeRw", 0) for each in found)

    def explain_denial(self, error: str) -> str:
        if os.strerror(errno.EROFS) in error:
            return "The container shows large files and folders read-only where it cannot put a layer over them."
        return ""

    @property
    def _socket(self) -> Any:
        return getattr(self._stream, "_sock", self._stream)

    def _read(self) -> None:
        with suppress(OSError, ValueError):
            for stream, data in frames_iter(self._stream, tty=False):  # type: ignore[no-untyped-call]
                (self.feed_messages if stream == STDOUT else self.feed_log)(data)
        self.feed_end()

    def send(self, line: bytes) -> None:
        with suppress(OSError):
            self._socket.sendall(line)

    def receive(self, timeout: float) -> bytes | None:
        line = super().receive(timeout)
        if line == b"":
            with engine_errors():
                self._engine.ping()  # if the engine took the agent with it, the probe is not to blame
        return line

    def out_of_memory(self) -> bool:
        """From the engine's events, which outlast the container."""
        period: Any = {"since": f"{self._since - 1:.3f}", "until": f"{time.time() + EVENT_DELAY_SECONDS:.3f}"}
        with engine_errors():
            events = list(self._engine.events(filters={"container": self._id}, decode=True, **period))
        # Podman has no event for it, and marks the container's end instead.
        return any(
            event.get("Action") == "oom" or event.get("Actor", {}).get("Attributes", {}).get("OOMKilled") == "true"
            for event in events
        )

    def stop(self) -> None:
        if self._stream:
            with suppress(OSError):
                self._socket.shutdown(socket.SHUT_WR)
        if self._reader.is_alive():
            self._reader.join(EXIT_SECONDS)
        try:
            with engine_errors():
                remove_container(self._engine, self._id)
        finally:
            if self._stream:
                self._socket.close()
                self._stream.close()
