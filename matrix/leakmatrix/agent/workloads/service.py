"""A server that we start, and requests that we send it. This process is only the client, so it is not measured."""

import itertools
import os
import re
import socket
import subprocess
import sys
import threading
import time

from .. import server_device
from ..channel import Refusal
from ..outside.family import Family, listing, read, stat_fields
from ..paths import as_text
from .base import IN_IMAGE, Workload

MYPY = False
if MYPY:
    from typing import Any, Iterator

    from .base import Context

http = __import__("http.client" if sys.version_info[0] > 2 else "httplib", fromlist=["HTTPConnection"])
HOST = "127.0.0.1"
POLL_SECONDS, REST_SECONDS, MOST_SECONDS_TO_REST = 0.05, 0.25, 10.0
QUOTED_BYTES = 200
CPU_TIMES = slice(11, 15)  # in /proc/PID/stat, counted from the state


class Service(Workload):
    noun = "service"
    is_client = True

    def __init__(self, path, command, client, requests, ready, concurrency, patience):
        # type: (str, list[str], list[str], list[dict[str, Any]], str, int, float) -> None
        Workload.__init__(self, path)
        self.command, self.client_command, self.requests, self.ready = command, client, requests, ready
        self.concurrency, self.patience = concurrency, patience
        self.numbers = itertools.count(1)
        self.family = Family()

    def setup(self, context):
        # type: (Context) -> None
        folder = os.path.dirname(self.path)
        for request in self.requests:
            request["body"] = request["body"].encode("utf-8") if request["body"] is not None else None
            if request["body_file"]:
                with open(os.path.join(folder, request["body_file"]), "rb") as stream:
                    request["body"] = stream.read()
        self.port = free_port()
        self.server = self.start(self.command, {server_device.VARIABLE: context.device})
        if self.has_port():
            self.wait_until_ready()
        self.wait_until_idle()

    def has_port(self):
        # type: () -> bool
        return True

    def start(self, command, more_variables):
        # type: (list[str], dict[str, str]) -> Any
        folder, words = os.path.dirname(self.path), [word.replace("{port}", str(self.port)) for word in command]
        # The environment's own commands, such as uvicorn, come first.
        path = os.path.dirname(sys.executable) + os.pathsep + os.environ.get("PATH", os.defpath)
        variables = dict(
            os.environ, PATH=path, PORT=str(self.port), PYTHONDONTWRITEBYTECODE="1" * sys.dont_write_bytecode
        )
        variables.update(more_variables, **({"LEAKMATRIX_LAST_PATH": folder} if IN_IMAGE else {}))
        try:
            words[0] = sys.executable if words[0] in ("python", "python3") else words[0]
            return subprocess.Popen(words, cwd=None if IN_IMAGE else folder, env=variables, close_fds=True)
        except OSError as error:
            raise Refusal("raised", "a command cannot be started: %s: %s" % (words[0], error.strerror))

    def wait_until_ready(self):
        # type: () -> None
        deadline, problem = time.time() + self.patience, "did not open its port"
        while time.time() < deadline:
            self.require_running()
            if self.owns_the_port():
                problem = self.readiness_problem()
                if not problem:
                    return
            time.sleep(POLL_SECONDS)
        hint = "" if any("{port}" in word for word in self.command) else ". Its command has no {port}"
        raise Refusal("raised", "the server %s within %g s%s" % (problem, self.patience, hint))

    def owns_the_port(self):
        # type: () -> bool
        """Another program may have taken it first, and must get no request."""
        sockets = read("/proc/net/tcp") + read("/proc/net/tcp6")
        inodes = re.findall((":%04X \\S+ 0A (?:\\S+ +){5}(\\d+)" % self.port).encode("ascii"), sockets)
        ours = {int(inode) for inode in inodes}.intersection(self.open_inodes()) if inodes else set()
        return bool(inodes) and len(ours) == len(set(inodes))

    def open_inodes(self):
        # type: () -> Iterator[int]
        for pid in self.family.members():
            for name in listing("/proc/%d/fd" % pid):
                try:
                    yield os.stat("/proc/%d/fd/%s" % (pid, name)).st_ino
                except OSError:
                    continue

    def readiness_problem(self):
        # type: () -> str
        connection = http.HTTPConnection(HOST, self.port, timeout=self.patience)
        try:
            connection.request("GET", self.ready) if self.ready else connection.connect()
            status = connection.getresponse().status if self.ready else 200
            return "" if status < 400 else "did not get past status %d on its `ready` path" % status
        except (EnvironmentError, http.HTTPException):
            return "did not answer on %s" % HOST
        finally:
            connection.close()

    def wait_until_idle(self):
        # type: () -> None
        """One worker may answer while the others are still loading, which would pass for growth."""
        deadline, before = time.time() + MOST_SECONDS_TO_REST, -2
        while time.time() < deadline:
            ticks = self.cpu_ticks()
            if ticks - before <= 1:
                return
            before = ticks
            time.sleep(REST_SECONDS)

    def cpu_ticks(self):
        # type: () -> int
        """With those of children that have ended, as a queue's worker forks for each job."""
        rows = [stat_fields("/proc/%d" % pid) for pid in self.family.members()]
        return sum(int(ticks) for row in rows for ticks in row[CPU_TIMES])

    def run(self, count):
        # type: (int) -> Any
        numbers, errors = [next(self.numbers) for _ in range(count)], []  # type: list[int], list[Refusal]
        shares = [numbers[first :: self.concurrency] for first in range(min(count, self.concurrency))]
        others = [threading.Thread(target=self.send_all, args=(share, errors)) for share in shares[1:]]
        for thread in others:
            thread.start()
        self.send_all(shares[0], errors)
        for thread in others:
            thread.join()
        if errors:
            time.sleep(REST_SECONDS)  # for a server that is dying to end
        self.require_running()
        if errors:
            raise errors[0]

    def send_all(self, numbers, errors):
        # type: (list[int], list[Refusal]) -> None
        """On a new connection each time, so that the steps are spread over the server's workers."""
        connection = http.HTTPConnection(HOST, self.port)
        try:
            for number in numbers:
                for place, request in enumerate(self.requests, 1):
                    self.send(connection, place, request, str(number))
        except Refusal as refusal:
            errors.append(refusal)
        finally:
            connection.close()

    def send(self, connection, place, request, number):
        # type: (Any, int, dict[str, Any], str) -> None
        path, body = str(request["path"].replace("{n}", number)), request["body"]
        headers = {str(name): value.replace("{n}", number).encode("utf-8") for name, value in request["headers"]}
        if body and not request["body_file"]:
            body = body.replace(b"{n}", number.encode("ascii"))
        try:
            connection.request(str(request["method"]), path, body, headers)
            response = connection.getresponse()
            content = response.read()
        except (EnvironmentError, http.HTTPException) as error:
            raise Refusal("raised", "the server did not answer request %d: %s: %r" % (place, path, error))
        if response.status != request["status"] if request["status"] else not 200 <= response.status < 300:
            status = "request %d gave status %d, not %s" % (place, response.status, request["status"] or "2xx")
            answer = " ".join(as_text(content[:QUOTED_BYTES]).split())
            raise Refusal("raised", "%s: %s %s: %s" % (status, request["method"], path, answer))

    def require_running(self):
        # type: () -> None
        status = self.server.poll()
        if status is not None:
            raise Refusal("raised", "the server " + how_it_ended(status))


def how_it_ended(status):
    # type: (int) -> str
    return "was ended by signal %d" % -status if status < 0 else "exited with status %d" % status


def free_port():
    # type: () -> int
    holder = socket.socket()
    try:
        holder.bind((HOST, 0))
        return int(holder.getsockname()[1])
    finally:
        holder.close()
