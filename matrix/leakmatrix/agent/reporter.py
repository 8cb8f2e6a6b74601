"""Lets the supervisor measure inside a Python child: one idle thread, which loads the rest when first asked."""

import os
import sys
from os import close, fstat, read  # bound now, before gevent can replace them

MYPY = False
if MYPY:
    from typing import Any

threads = __import__("_thread" if sys.version_info[0] > 2 else "thread")
start_new_thread, allocate_lock = threads.start_new_thread, threads.allocate_lock
sockets = __import__("_socket")
ADDRESS = os.environ.get("LEAKMATRIX_SCRATCH", "") + "/.leakmatrix"  # as in outside/children.py
HOOK_FOLDER = os.path.join(os.path.dirname(os.path.abspath(__file__)), "child_hook")
connection = None  # type: Any


def follow_children():
    # type: () -> None
    os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [HOOK_FOLDER, os.environ.get("PYTHONPATH")]))
    follow_forks()


def follow_forks():
    # type: () -> None
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(after_in_child=start_in_child)
        return
    plain_fork = os.fork

    def fork():
        # type: () -> int
        pid = plain_fork()
        if pid == 0:
            start_in_child()
        return pid

    os.fork = fork


class Connection(object):
    """A bare descriptor. The child may close it and open something else under its number, so each use checks."""

    def __init__(self):
        # type: () -> None
        socket = sockets.socket(sockets.AF_UNIX)
        try:
            socket.settimeout(None)
            socket.connect(ADDRESS)
            self.descriptor = os.dup(socket.fileno())
        finally:
            socket.close()
        self.inode = fstat(self.descriptor).st_ino

    def is_ours(self):
        # type: () -> bool
        try:
            return fstat(self.descriptor).st_ino == self.inode
        except OSError:
            return False


def start_in_child():
    # type: () -> None
    global connection
    try:
        if connection and connection.is_ours():  # the parent's
            close(connection.descriptor)
        connection, started = Connection(), allocate_lock()
        started.acquire()
        start_new_thread(serve, (connection, started))
        # Some Pythons crash if a thread first runs while they exit, as a short-lived child may.
        started.acquire()
    except Exception:  # the child is then measured from outside
        connection = None


def serve(connection, started):
    # type: (Connection, Any) -> None
    inspector = None
    started.release()
    try:
        # Straight into the wait: Python 2.7 clears a module's names at exit, under a thread that still runs.
        line, more = b"", read(connection.descriptor, 1 << 16)
        while more and connection.is_ours():
            import json

            from . import channel
            from .inside.inspector import Inspector

            inspector, line = inspector or Inspector(), line + more
            if line.endswith(b"\n"):
                request, line = json.loads(line.decode("ascii")), b""
                channel.send(connection.descriptor, channel.method_for(inspector, request)(**request))
            more = read(connection.descriptor, 1 << 16) if connection.is_ours() else b""
    except Exception:  # as above
        if connection.is_ours():
            close(connection.descriptor)
