"""What `watch` costs a server of 1 GiB under load and how soon it names the leak, beside memray and guppy3."""

import json
import os
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from contextlib import suppress

import psutil

from benchmarks.harness import CASES, LEAKMATRIX, Case, leakmatrix, note, tally, timed

SECONDS = 10


class Client(threading.Thread):
    """Sends a request every 2 ms, and times each answer."""

    def __init__(self, server: "subprocess.Popen[bytes]") -> None:
        super().__init__(daemon=True)
        self.server, self.worst, self.answers = server, 0.0, 0

    def run(self) -> None:
        while True:
            asked = time.monotonic()
            with suppress(BrokenPipeError):
                self.server.stdin.write(b"x")
            if not self.server.stdout.read(1):
                return
            self.worst, self.answers = max(self.worst, time.monotonic() - asked), self.answers + 1
            time.sleep(0.002)

    def worst_ms_during(self, action: Callable[[], object]) -> float:
        self._settle()
        self.worst = 0.0
        action()
        self._settle()
        return 1000 * self.worst

    def _settle(self) -> None:
        wanted = self.answers + 50
        while self.answers < wanted and self.is_alive():
            time.sleep(0.05)


def measure() -> dict[str, float]:
    return _large_server() | _small_programs()


def _large_server() -> dict[str, float]:
    command = [sys.executable, CASES / "large_server.py"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0) as server:
        client = Client(server)
        client.start()
        try:
            figures = {"alone_stall_ms": client.worst_ms_during(lambda: time.sleep(SECONDS))}
            figures["server_mib"] = psutil.Process(server.pid).memory_info().rss / 2**20
            figures["watch_stall_ms"] = client.worst_ms_during(lambda: figures.update(_watch(server.pid)))
            figures["memray_stall_ms"] = client.worst_ms_during(lambda: _memray(server.pid))
            figures["guppy3_stall_ms"] = client.worst_ms_during(lambda: os.kill(server.pid, signal.SIGUSR1))
            return figures
        finally:
            server.kill()
            client.join()


def _watch(pid: int) -> dict[str, float]:
    started = time.monotonic()
    with subprocess.Popen([*LEAKMATRIX, "watch", "--json", "--pid", str(pid)], stdout=subprocess.PIPE) as watcher:
        cell = json.loads(watcher.stdout.read())
        usage = os.wait4(watcher.pid, 0)[2]
    note(cell["verdict"], cell["reason"])
    return {
        "watch_named": cell["holder"] == "large_server.SEEN[...]",
        "watch_seconds": time.monotonic() - started,
        "watch_cpu_seconds": usage.ru_utime + usage.ru_stime,
        "watch_snapshots": cell["samples"]["watch"].get("snapshots", 0),
        "watch_mib": usage.ru_maxrss / 1024,
    }


def _memray(pid: int) -> None:
    with tempfile.TemporaryDirectory() as folder:
        done, _ = timed([sys.executable, "-m", "memray", "attach", "-o", f"{folder}/out", "--duration", SECONDS, pid])
        done.check_returncode()
        time.sleep(SECONDS + 1)


def _small_programs() -> dict[str, float]:
    outcomes = []
    for case in Case.all_in("live"):
        cell, seconds = leakmatrix("watch", "--", sys.executable, case.path)
        note(case.path.name, f"{seconds:.0f} s", cell["verdict"], cell["reason"])
        outcomes.append((case.truth, cell["verdict"]))
    return tally(outcomes)
