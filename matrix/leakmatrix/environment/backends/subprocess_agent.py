"""Runs the agent as a child of this process, in the sandbox."""

import os
import re
import signal
import subprocess
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from leakmatrix.environment.backends.pipes import Pipes
from leakmatrix.environment.interfaces import Launch, Process
from leakmatrix.environment.sandbox.launching import MECHANISMS, UNCONFINED, Job, Running, started
from leakmatrix.environment.sandbox.quota import Quota
from leakmatrix.errors import UsageError
from leakmatrix.locations import AGENT

# The agent ends its own tree when its input closes; that takes this long only under a fork storm.
EXIT_SECONDS = 10


@contextmanager
def start_agent(
    python: Path, launch: Launch, variables: Mapping[str, str], compiled: Sequence[Path] = ()
) -> Iterator[Process]:
    """`variables` is the whole environment that the launch's own are added to.

    The modules that it imports from the `compiled` folders are compiled for the next start.
    """
    for path, inside in launch.probe.mounts:
        if inside != path:
            advice = f"Use --backend docker, or have the workload read {path} itself."
            raise UsageError(f"only a container can show {path} at {inside}", advice)
    own = {"LEAKMATRIX_PROBE": str(launch.probe.path), "LEAKMATRIX_WORKLOAD": launch.workload}
    if launch.output:
        own["LEAKMATRIX_OUTPUT"] = str(launch.output)
    handling = launch.probe.handling
    job = Job(
        command=[python, AGENT / "main.py"],
        variables={**variables, **launch.variables, **own},
        cwd=launch.probe.project or Path.cwd(),
        project=launch.probe.root,
        shared=[launch.output] if launch.output else [],
        network=handling.network,
    )
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    mechanisms = MECHANISMS if handling.sandbox else [UNCONFINED]
    with started(job, mechanisms, **streams, bufsize=0, start_new_session=True) as running:
        process = _ChildProcess(running, launch.limits.writes)
        try:
            yield process
        finally:
            process.stop()
        _keep_bytecode(python, variables, running, [AGENT, *compiled])


def _keep_bytecode(python: Path, variables: Mapping[str, str], running: Running, folders: Sequence[Path]) -> None:
    """Compiling torch anew takes seconds of each start. The sandbox's own files cannot be trusted, only their names."""
    cache = variables.get("PYTHONPYCACHEPREFIX", "")
    written = (path.removeprefix(cache) for path in running.written())
    sources = {
        re.sub(r"(/__pycache__)?/(\w+)\.[^/]*pyc$", r"/\2.py", path) for path in written if path.endswith(".pyc")
    }
    folders = [folder for folder in folders if cache or os.access(folder, os.W_OK)]
    if sources := {path for path in sources if any(Path(path).is_relative_to(folder) for folder in folders)}:
        command: list[str | Path] = [python, "-S", "-m", "compileall", "-q", "-i", "-"]
        # From the root, since `-m` would import from the working folder.
        subprocess.run(command, input=os.fsencode("\n".join(sources)), env=variables, cwd="/", capture_output=True)


class _ChildProcess(Pipes):
    def __init__(self, running: Running, most_writes: int) -> None:
        super().__init__()
        child = running.child
        assert child.stdin and child.stdout and child.stderr
        self.pid = child.pid
        self.quota = None if running.mechanism == UNCONFINED else Quota([running.layers, running.scratch], most_writes)
        self._running = running
        self._child = child
        self._input = child.stdin
        self._readers = [
            _read_in_background(child.stdout, self.feed_messages, self.feed_end),
            _read_in_background(child.stderr, self.feed_log, lambda: None),
        ]

    def receive(self, timeout: float) -> bytes | None:
        """Under Landlock it runs in a copy of the user's folder, whose place is of no interest to them."""
        line = super().receive(timeout)
        return line and line.replace(bytes(self._running.layers), b"")

    def log(self) -> str:
        return super().log().replace(str(self._running.layers), "")

    def explain_denial(self, error: str) -> str:
        return self._running.explain_denial(error)

    def send(self, line: bytes) -> None:
        with suppress(BrokenPipeError):
            self._input.write(line)

    def out_of_memory(self) -> bool:
        return False

    def stop(self) -> None:
        self._input.close()
        for reader in self._readers:
            reader.join(EXIT_SECONDS / 2)
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self.pid, signal.SIGKILL)
        self._child.wait()


def _read_in_background(stream: IO[bytes], feed: Callable[[bytes], None], end: Callable[[], None]) -> threading.Thread:
    def read() -> None:
        with suppress(OSError, ValueError):
            while data := stream.read(1 << 16):
                feed(data)
        end()

    thread = threading.Thread(target=read, daemon=True)
    thread.start()
    return thread
