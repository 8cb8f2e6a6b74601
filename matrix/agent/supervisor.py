"""Stays outside the measured process, to say how it ended and to see that nothing outlives the run."""

import ctypes
import os
import select
import shutil
import signal
import sys
import time
import traceback

from . import channel

MYPY = False
if MYPY:
    from typing import Iterator, NoReturn

PR_SET_CHILD_SUBREAPER = 36
POLL_SECONDS = 0.05
JVM_SUFFIXES = (".scala", ".clj", ".java")
LINUX = sys.platform.startswith("linux")


def main():
    # type: () -> None
    if "LEAKMATRIX_RESTARTED" in os.environ:  # this is the worker, now under heaptrack
        work(*map(int, os.environ.pop("LEAKMATRIX_RESTARTED").split()))
    requests, replies = take_standard_streams()
    if LINUX:
        # Orphans come to us, so even a daemonised child can be found.
        ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    relayed, relay = os.pipe()
    worker = os.fork()
    if worker == 0:
        os.close(requests)
        os.close(relay)
        work(relayed, replies)
    try:
        supervise(worker, requests, relay, replies)
    finally:
        end_descendants()
        shutil.rmtree(os.environ["LEAKMATRIX_SCRATCH"], ignore_errors=True)
    if not LINUX:
        os.killpg(0, signal.SIGKILL)
    os._exit(0)


def take_standard_streams():
    # type: () -> tuple[int, int]
    """Frameworks print to standard output, and probes close it: neither may touch the messages."""
    requests, replies = os.dup(0), os.dup(1)
    nothing = os.open(os.devnull, os.O_RDONLY)
    os.dup2(nothing, 0)
    os.close(nothing)
    os.dup2(2, 1)
    return requests, replies


def work(requests, replies):
    # type: (int, int) -> NoReturn
    probe = os.environ["LEAKMATRIX_PROBE"]
    try:
        if probe.endswith(JVM_SUFFIXES):
            from . import jvm_launcher

            jvm_launcher.launch(probe, requests, replies)
        elif "LEAKMATRIX_HEAPTRACK" in os.environ:
            from . import heaptrack

            heaptrack.restart(os.environ.pop("LEAKMATRIX_HEAPTRACK"), requests, replies)
        else:
            from . import worker

            worker.serve(probe, requests, replies)
    except BaseException:
        traceback.print_exc()
    finally:
        os._exit(1)


def supervise(worker, requests, relay, replies):
    # type: (int, int, int, int) -> None
    """Returns when the host hangs up, which it does even if it is killed."""
    while True:
        if select.select([requests], [], [], POLL_SECONDS)[0]:
            data = os.read(requests, 4096)
            if not data:
                return
            if data == b'{"do":"show_stack"}\n':
                os.kill(worker, signal.SIGQUIT)
            else:
                os.write(relay, data)
        for pid, status in reap():
            if pid == worker:
                code = -os.WTERMSIG(status) if os.WIFSIGNALED(status) else os.WEXITSTATUS(status)
                channel.reply(replies, "exited", code=code)


def reap():
    # type: () -> Iterator[tuple[int, int]]
    while True:
        try:
            pid, status = os.waitpid(-1, os.WNOHANG)
        except OSError:
            return
        if pid == 0:
            return
        yield pid, status


def end_descendants():
    # type: () -> None
    """Each round kills our children, which makes theirs ours."""
    children = own_children()
    while children:
        for pid in children:
            os.kill(pid, signal.SIGKILL)
        time.sleep(0.001)
        list(reap())
        children = own_children()


def own_children():
    # type: () -> list[int]
    children = []
    for name in filter(str.isdigit, os.listdir("/proc") if LINUX else []):
        try:
            with open("/proc/%s/stat" % name, "rb") as stat:
                if int(stat.read().rpartition(b")")[2].split()[1]) == os.getpid():
                    children.append(int(name))
        except (EnvironmentError, IndexError):
            continue
    return children
