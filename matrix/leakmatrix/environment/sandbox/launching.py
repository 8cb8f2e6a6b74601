"""Starts a command under the best mechanism that this machine allows."""

import errno
import json
import os
import socket
import subprocess
import sys
import tempfile
import uuid
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from leakmatrix.agent.outside import servers
from leakmatrix.environment.cache.entries import files_under, remove_dead_scratch, remove_tree, scratch
from leakmatrix.environment.sandbox.system import is_on_disk, is_within
from leakmatrix.errors import LeakmatrixError
from leakmatrix.locations import PACKAGE, cache_dir

MECHANISMS = ("namespaces", "Landlock")
UNCONFINED = "none"
# What --no-sandbox sets, so that builds, which know of no workload, hear of it.
NO_SANDBOX_VARIABLE = "LEAKMATRIX_NO_SANDBOX"
# A library that keeps trying to report its use would look like a workload that needs its server.
NO_TELEMETRY = dict.fromkeys(("DO_NOT_TRACK", "ORT_DISABLE_TELEMETRY", "HF_HUB_DISABLE_TELEMETRY"), "1")
_ENTER = "import sys; sys.path.append(sys.argv[2]); from leakmatrix.environment.sandbox.enter import main; main()"
_DENIALS = {
    "namespaces": {
        errno.EOVERFLOW: "Away from the working folder, the sandbox cannot change a file of another user or group.",
        errno.EXDEV: "The sandbox cannot rename a folder that was there before, though `shutil.move` can move it.",
        errno.EROFS: "The sandbox shows the system's folders, and file systems such as FAT, read-only.",
    },
    "Landlock": {
        errno.EACCES: "This machine denies user namespaces, so the sandbox allows writes only in $TMPDIR, and by "
        "relative paths in the working folder."
    },
}


class NoSandbox(LeakmatrixError):
    pass


@dataclass(frozen=True, kw_only=True)
class Job:
    command: Sequence[str | Path]
    variables: Mapping[str, str]
    cwd: Path
    project: Path | None = None  # the folder of the command's own files, if that is not `cwd`
    shared: Sequence[Path] = ()  # folders that it really writes to
    network: bool = False


@dataclass(frozen=True)
class Running:
    child: "subprocess.Popen[bytes]"
    mechanism: str
    layers: Path  # holds what it writes
    scratch: Path  # its temporary folder

    def written(self) -> Iterator[str]:
        """The files in its overlays, by the paths that it knew them by."""
        for link in self.layers.glob("*.lower"):
            upper, lower = str(link.with_suffix("")), os.readlink(link).rstrip("/")
            yield from (lower + path.removeprefix(upper) for path, _ in files_under(upper))

    def explain_denial(self, error: str) -> str:
        causes = _DENIALS.get(self.mechanism, {})
        cause = next((causes[code] for code in causes if os.strerror(code) in error), "")
        return cause and f"{cause} If the code is safe to repeat as you, pass --no-sandbox."


@contextmanager
def started(job: Job, mechanisms: Sequence[str], **streams: Any) -> Iterator[Running]:
    """Under the first of the mechanisms that works. `streams` are for `Popen`. The caller ends the process."""
    problems = []
    for mechanism in mechanisms:
        with _layers_folder() as layers, _scratch_path() as temporary:
            ours, theirs = socket.socketpair()
            command = [sys.executable, "-I", "-S", "-c", _ENTER, str(theirs.fileno()), str(PACKAGE.parent)]
            child: subprocess.Popen[Any] = subprocess.Popen(command, pass_fds=[theirs.fileno()], **streams)
            with ours, child:
                theirs.close()
                ours.sendall(json.dumps(_instructions(job, mechanism, str(layers), str(temporary))).encode())
                ours.shutdown(socket.SHUT_WR)
                if not (problem := ours.recv(4096).decode(errors="replace")):
                    yield Running(child, mechanism, layers, temporary)
                    return
        problems.append(f"{mechanism}: {problem}")
    raise NoSandbox(
        f"this machine allows no sandbox ({'; '.join(problems)})",
        "Use `leakmatrix run --backend docker`. Or, if the code is safe to repeat as you, pass --no-sandbox.",
    )


def run_to_end(job: Job, timeout: float, *, confined: bool = True) -> tuple[int, str]:
    """The exit status and output of a build."""
    mechanisms = [*MECHANISMS] * confined + [UNCONFINED] * (not confined or NO_SANDBOX_VARIABLE in os.environ)
    with started(job, mechanisms, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as build:
        try:
            output = build.child.communicate(timeout=timeout)[0]
        finally:
            build.child.kill()
        return build.child.returncode, output.decode(errors="replace")


def mechanism_here() -> str:
    """Raises `NoSandbox` if there is none."""
    job = Job(command=[sys.executable, "-S", "-c", ""], variables=os.environ, cwd=PACKAGE / "environment" / "sandbox")
    with started(job, MECHANISMS) as trial:
        return trial.mechanism


def gate_settings(*, network: bool, isolated: bool, writable: Sequence[str] = ()) -> dict[str, str]:
    """Variables that set up `agent.outside.gatekeeper`. From an isolated network, it cannot see our servers."""
    outside = sorted(servers.listening()) if isolated and not network else None
    gate = {"LEAKMATRIX_GATE": json.dumps({"network": network, "outside": outside, "writable": writable})}
    return gate if network else gate | NO_TELEMETRY


def _instructions(job: Job, mechanism: str, layers: str, temporary: str) -> dict[str, Any]:
    """For `enter.main`."""
    cwd, project = (os.path.realpath(folder) for folder in (job.cwd, job.project or job.cwd))
    shared = [os.path.realpath(folder) for folder in job.shared]
    variables = {**job.variables, "TMPDIR": temporary, "LEAKMATRIX_SCRATCH": temporary}
    particular: dict[str, Any] = {}
    if mechanism == "namespaces":
        # An overlay shows a server's socket, but does not connect to it.
        sockets = [path for path in servers.listening() if job.network and path[0] == "/" and os.access(path, os.W_OK)]
        usual = (Path.home(), os.path.dirname(temporary), "/tmp", "/var/tmp")
        particular = {
            "places": [cwd, project, *(os.path.realpath(each) for each in usual if os.path.isdir(each))],
            "shared": [*shared, *map(os.path.realpath, sockets)],
            "network": job.network,
        }
        variables |= gate_settings(network=job.network, isolated=True) | {"LEAKMATRIX_SHM": "private"}
    elif mechanism == "Landlock":
        copied = [each for each in {cwd, project} if not any(is_within(each, folder) for folder in shared)]

        def in_copy(text: str) -> str:
            return layers + text if any(is_within(text, folder) for folder in copied) else text

        particular = {"copied": copied, "writable": [layers, temporary, "/dev/shm", *shared], "cwd": in_copy(cwd)}
        variables |= {name: in_copy(variables[name]) for name in ("LEAKMATRIX_PROBE", "PWD") if name in variables}
        variables |= gate_settings(network=job.network, isolated=False, writable=particular["writable"])
    common = {"mechanism": mechanism, "layers": layers, "scratch": temporary, "cwd": cwd, "variables": variables}
    return common | particular | {"command": list(map(str, job.command))}


@contextmanager
def _layers_folder() -> Iterator[Path]:
    """In the cache, from where the next run removes what a killed one leaves. A cache on NFS cannot hold an overlay."""
    with ExitStack() as stack:
        folder = None
        if is_on_disk(str(cache_dir())) or not is_on_disk("/var/tmp"):
            with suppress(OSError):
                remove_dead_scratch()
                folder = stack.enter_context(scratch())
        if not folder:
            folder = stack.enter_context(_scratch_path("/var/tmp")).resolve()
            folder.mkdir(0o700)
        yield folder


@contextmanager
def _scratch_path(preferred: str = "") -> Iterator[Path]:
    """A name for a folder, short enough for a socket in it. Files there would count as memory if it were in RAM."""
    parents = [each for each in (preferred, tempfile.gettempdir(), "/var/tmp") if os.access(each, os.W_OK)]
    path = Path(os.path.realpath(next(filter(is_on_disk, parents), parents[0])), f"leakmatrix-{uuid.uuid4().hex[:10]}")
    try:
        yield path
    finally:
        remove_tree(path)
