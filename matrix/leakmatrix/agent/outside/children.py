"""The supervisor's connections to Python children. `child_hook/` has the other end."""

import json
import socket
import struct

from .. import channel

MYPY = False
if MYPY:
    from typing import Any

SOCKET_NAME = ".leakmatrix"
# A child that holds the GIL for longer than this is measured from outside until it answers.
ANSWER_SECONDS, PATIENT_SECONDS = 5.0, 120.0
SO_PEERCRED = getattr(socket, "SO_PEERCRED", 17)


class Child(object):
    def __init__(self, connection):
        # type: (socket.socket) -> None
        self.connection = connection
        self.received = b""
        self.is_late = False

    def receive(self, seconds):
        # type: (float) -> Any
        self.connection.settimeout(seconds)
        while not self.received.endswith(b"\n"):
            data = self.connection.recv(1 << 16)
            if not data:
                raise EOFError
            self.received += data
        line, self.received = self.received, b""
        return json.loads(line.decode("ascii"))


class Children(object):
    def __init__(self, scratch):
        # type: (str) -> None
        self.connected = {}  # type: dict[int, Child]
        self.listener = socket.socket(socket.AF_UNIX)  # type: socket.socket | None
        try:
            self.listener.bind(scratch + "/" + SOCKET_NAME)
            self.listener.listen(128)
            self.listener.setblocking(False)
        except EnvironmentError:  # the path is too long for a socket, so children are measured from outside
            self.listener = None

    def listening(self):
        # type: () -> list[int]
        return [self.listener.fileno()] if self.listener else []

    def accept(self):
        # type: () -> None
        while self.listener:
            try:
                connection = self.listener.accept()[0]
                pid = struct.unpack("3i", connection.getsockopt(socket.SOL_SOCKET, SO_PEERCRED, 12))[0]
            except EnvironmentError:
                return
            self.connected[pid] = Child(connection)

    def ask(self, pids, request, patient=False, only=None):
        # type: (list[int], dict[str, Any], bool, int | None) -> dict[int, Any]
        """The answers of those that give one."""
        self.accept()
        self.connected = {pid: self.connected[pid] for pid in pids if pid in self.connected}
        asked, answers = [], {}
        for pid, child in self.connected.items():
            if only not in (None, pid):
                continue
            try:
                if child.is_late:
                    child.receive(0)
                child.connection.setblocking(True)
                channel.send(child.connection.fileno(), request)
                child.is_late = True
                asked.append(pid)
            except (EnvironmentError, EOFError):
                continue
        for pid in asked:
            try:
                answer = self.connected[pid].receive(PATIENT_SECONDS if patient else ANSWER_SECONDS)
            except (EnvironmentError, EOFError):
                continue
            self.connected[pid].is_late = False
            if answer is not None:
                answers[pid] = answer
        return answers
