"""The first process. It starts the worker, which is measured, and then becomes the supervisor, which is not."""

import ctypes
import json
import os
import sys
import threading
import warnings

from .languages import JVM_SUFFIXES
from .paths import AGENT_FOLDER

MYPY = False
if MYPY:
    from typing import Callable, NoReturn

PR_SET_CHILD_SUBREAPER, PR_SET_THP_DISABLE = 36, 41
FREE_THREADED = "t" in getattr(sys, "abiflags", "")


def main():
    # type: () -> None
    requests, replies = take_standard_streams()
    if sys.platform.startswith("linux"):
        # Orphans come to us, so even a daemonised child can be found.
        ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
        # Huge pages would move resident memory by 2 MiB at a time, and hide a small leak in between.
        ctypes.CDLL(None).prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0)
    relayed, relay = os.pipe()

    def fork_worker():
        # type: () -> int
        pid = os.fork()
        if pid == 0:
            os.close(requests)
            os.close(relay)
            become_worker(relayed, replies)
        return pid

    worker = behind_gate(fork_worker, replies) if "LEAKMATRIX_GATE" in os.environ else fork_worker()
    from .supervisor import Supervisor  # only now, so that it loads while the worker starts

    Supervisor(worker, relay, replies, os.environ.get("LEAKMATRIX_SHM") == "private").serve(requests)


def behind_gate(fork_worker, replies):
    # type: (Callable[[], int], int) -> int
    """A filter binds the thread that sets it. So the gatekeeper has a thread of its own, which starts the worker."""
    from .outside.gatekeeper import Gatekeeper

    settings = json.loads(os.environ.pop("LEAKMATRIX_GATE"))
    warnings.simplefilter("ignore", DeprecationWarning)  # of a fork beside another thread, which only waits
    forked, pids = threading.Event(), []

    def keep_gate():
        # type: () -> None
        try:
            gatekeeper = Gatekeeper(settings, replies)
        except OSError:  # a namespace or a container still confines it; Landlock is not chosen without a gatekeeper
            gatekeeper = None
        try:
            pids.append(fork_worker())
        finally:
            forked.set()
        if gatekeeper:
            gatekeeper.serve()

    thread = threading.Thread(target=keep_gate)
    thread.daemon = True
    thread.start()
    forked.wait()
    return pids[0]


def take_standard_streams():
    # type: () -> tuple[int, int]
    """Frameworks print to standard output, and probes close it: neither may touch the messages."""
    requests, replies = os.dup(0), os.dup(1)
    nothing = os.open(os.devnull, os.O_RDONLY)
    os.dup2(nothing, 0)
    os.close(nothing)
    os.dup2(2, 1)
    return requests, replies


def become_worker(requests, replies):
    # type: (int, int) -> NoReturn
    try:
        if sys.version_info[0] > 2:
            os.set_inheritable(requests, True)
            os.set_inheritable(replies, True)
        probe = os.environ["LEAKMATRIX_PROBE"]
        if probe.endswith(JVM_SUFFIXES):
            from . import jvm_launcher

            jvm_launcher.launch(probe, requests, replies)
        else:
            command = [sys.executable, os.path.join(AGENT_FOLDER, "main.py")]
            os.execve(sys.executable, command, worker_variables(requests, replies))
    except BaseException:
        sys.excepthook(*sys.exc_info())
    finally:
        os._exit(1)


def worker_variables(requests, replies):
    # type: (int, int) -> dict[str, str]
    variables = dict(os.environ, LEAKMATRIX_WORKER="%d %d" % (requests, replies))
    # Small objects then go through malloc, whose statistics see them. A free-threaded Python aborts if asked to.
    if not variables.get("PYTHONMALLOC") and not FREE_THREADED:
        variables["PYTHONMALLOC"] = "malloc"
    # Its mimalloc keeps freed pages for a while, and 3.14 puts off collecting until resident memory has risen by a
    # tenth. Each feeds the other, so that plain cyclic garbage would read as hundreds of MiB of growth.
    if FREE_THREADED:
        variables.setdefault("MIMALLOC_PURGE_DELAY", "0")
    if "LEAKMATRIX_HEAPTRACK" in variables:
        from .profiling import heaptrack

        variables.update(heaptrack.preload_variables(variables.pop("LEAKMATRIX_HEAPTRACK")))
    return variables
