"""Scans through the supervisor, and its pause."""

import json
import os
import select
import signal
import subprocess
import sys
import time
from pathlib import Path

import psutil
from leakmatrix.agent.outside.reading import Pause

from tests.running.helpers import SMALL, eventually

PROBE = Path(__file__).parents[2] / "benchmarks/cases/further/reference_never_released.py"
# As under Yama, or with Docker in a virtual machine.
HOST_MAY_NOT_READ = """
from leakmatrix.cli import main
from leakmatrix.snapshot.memory import ProcMemory
def refuse(*_):
    raise PermissionError
ProcMemory.__init__ = refuse
main()
"""
THREADS = """
import os, signal, threading, time
signal.signal(signal.SIGUSR1, lambda *_: os.write(1, b"!"))
for _ in range(3):
    threading.Thread(target=time.sleep, args=[600], daemon=True).start()
os.write(1, b".")
while True:
    time.sleep(0.01)
"""
PAUSES = f"""
import subprocess, sys, time
from leakmatrix.agent.outside.reading import Pause
child = subprocess.Popen([sys.executable, "-c", {THREADS!r}], stdout=subprocess.PIPE)
child.stdout.read(1)
print(child.pid, Pause(child.pid).problem, flush=True)
time.sleep(600)
"""
# As uvicorn watches over its workers.
SERVER = """
import multiprocessing, os, sys, time
ours, theirs = multiprocessing.Pipe()
if not (worker := os.fork()):
    ours.close()
    while True:
        theirs.send(theirs.recv())
print(worker, flush=True)
while ours.send("ping") or ours.poll(3):
    print(ours.recv(), time.monotonic(), flush=True)
    time.sleep(0.5)
os.kill(worker, 9)
"""


def test_a_host_that_may_not_read_the_worker_gets_the_same_proof(tmp_path, backend):
    python = "2.7" if backend == "local" else "3.12"
    arguments = ["run", SMALL, "--probe", PROBE, "--python", python, "--backend", backend, "--json"]
    done = subprocess.run(
        [sys.executable, "-c", HOST_MAY_NOT_READ, *arguments], cwd=tmp_path, capture_output=True, timeout=600
    )
    (cell,) = json.loads(done.stdout)["cells"]
    assert (cell["verdict"], cell["evidence"]) == ("leak", "lost")
    assert ("instance" if python == "2.7" else "Request") in cell["reason"]  # an old-style class's


def test_a_host_that_may_not_read_the_worker_names_the_same_holder(write, tmp_path, backend):
    probe = write("app.py", "kept = {}\ndef step(state): kept[len(kept)] = [bytes(100)]")
    arguments = ["run", SMALL, "--probe", probe, "--python", "3.12", "--backend", backend, "--json"]
    done = subprocess.run(
        [sys.executable, "-c", HOST_MAY_NOT_READ, *arguments], cwd=tmp_path, capture_output=True, timeout=600
    )
    (cell,) = json.loads(done.stdout)["cells"]
    assert (cell["verdict"], cell["holder"]) == ("leak", "app.kept[...]")


def states(pid):
    return {psutil.Process(thread.id).status() for thread in psutil.Process(pid).threads()}


def test_a_paused_process_goes_on_when_its_supervisor_is_killed():
    with subprocess.Popen([sys.executable, "-c", PAUSES], stdout=subprocess.PIPE) as supervisor:
        child = psutil.Process(int(supervisor.stdout.readline()))
        try:
            assert states(child.pid) == {psutil.STATUS_TRACING_STOP}
            supervisor.kill()
            eventually(lambda: states(child.pid) == {psutil.STATUS_SLEEPING}, 30)
        finally:
            supervisor.kill()
            child.kill()


def test_a_signal_that_comes_during_a_pause_is_not_lost():
    with subprocess.Popen([sys.executable, "-c", THREADS], stdout=subprocess.PIPE) as child:
        try:
            child.stdout.read(1)
            for _ in range(3):
                pause = Pause(child.pid)
                os.kill(child.pid, signal.SIGUSR1)  # `send_signal` would wait, and take the pause for the child's end
                pause.end()
                assert select.select([child.stdout], [], [], 30)[0]
                assert (pause.problem, child.stdout.read(1)) == ("", b"!")
        finally:
            child.kill()


def test_a_server_does_not_take_its_paused_worker_for_hung():
    with subprocess.Popen([sys.executable, "-c", SERVER], stdout=subprocess.PIPE) as server:
        try:
            worker = int(server.stdout.readline())
            server.stdout.readline()
            pause = Pause(worker)
            time.sleep(4)
            pause.end()
            ended = time.monotonic()
            assert any(float(line.split()[1]) > ended for line in server.stdout)
        finally:
            server.kill()
