"""Runs the agent as a child of this process."""

import os
import signal
import subprocess
import tempfile
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from leakmatrix.environment.backends.pipes import Pipes
from leakmatrix.environment.model import Launch, Process
from leakmatrix.errors import UsageError
from leakmatrix.locations import AGENT

# The agent ends its own tree when its input closes; that takes this long only under a fork storm.
EXIT_SECONDS = 10


@contextmanager
def start_agent(python: Path, launch: Launch, variables: Mapping[str, str]) -> Iterator[Process]:
    """`variables` is the whole environment that the launch's own are added to."""
    for path, inside in launch.probe.mounts:
        if inside != path:
            advice = f"Use --backend docker, or have the workload read {path} itself."
            raise UsageError(f"only a container can show {path} at {inside}", advice)
    with tempfile.TemporaryDirectory(prefix="leakmatrix-", ignore_cleanup_errors=True) as scratch:
        own = {"LEAKMATRIX_PROBE": str(launch.probe.path), "LEAKMATRIX_SCRATCH": scratch, "TMPDIR": scratch}
        own["LEAKMATRIX_WORKLOAD"] = launch.workload
        if launch.output:
            own["LEAKMATRIX_OUTPUT"] = str(launch.output)
        with subprocess.Popen(
            [python, AGENT / "main.py"],
            env={**variables, **launch.variables, **own},
            cwd=launch.probe.project,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            bufsize=0,
            start_new_session=True,
        ) as child:
            process = _ChildProcess(child)
            try:
                yield process
            finally:
                process.stop()


class _ChildProcess(Pipes):
    def __init__(self, child: "subprocess.Popen[bytes]") -> None:
        super().__init__()
        assert child.stdin and child.stdout and child.stderr
        self.pid = child.pid
        self._child = child
        self._input = child.stdin
        self._readers = [
            _read_in_background(child.stdout, self.feed_messages, self.feed_end),
            _read_in_background(child.stderr, self.feed_log, lambda: None),
        ]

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
