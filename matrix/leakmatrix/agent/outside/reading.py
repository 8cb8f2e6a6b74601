"""Pauses a process, and passes on its memory to a host that may not read it itself."""

import base64
import ctypes
import os
import threading
import time
import zlib

from .family import is_descendant, listing, parent_of, stat_fields

MYPY = False
if MYPY:
    from typing import Callable

PTRACE_SEIZE, PTRACE_INTERRUPT = 0x4206, 0x4207
STOP_SECONDS, POLL_SECONDS = 2.0, 0.0002
HEAD_START_SHARE, MOST_HEAD_START = 0.1, 1.0  # for a process to answer its parent, after a pause
NOT_RUNNING = (b"t", b"Z", b"X", b"")


class Pause(object):
    """By ptrace, from a thread of its own. The kernel resumes the process when that thread ends, however it ends.

    A server kills a worker that does not answer in time, so the processes between this one and us are paused too.
    """

    def __init__(self, pid):
        # type: (int) -> None
        parent = parent_of(pid)
        self.of_parent = Pause(parent) if is_descendant(parent) else None
        self.folder, self.problem, self.started = "/proc/%d/" % pid, "", time.time()
        self.files = {}  # type: dict[str, int]
        self.stopped, self.over = threading.Event(), threading.Event()
        self.own_threads = len(listing("/proc/self/task"))
        thread = threading.Thread(target=self.hold)
        thread.daemon = True
        thread.start()
        self.stopped.wait()

    def hold(self):
        # type: () -> None
        try:
            self.stop_every_thread()
            for name in ("maps", "pagemap", "mem"):
                self.files[name] = os.open(self.folder + name, os.O_RDONLY)
        except EnvironmentError:
            self.problem = "the system does not let one process read another's memory"
        finally:
            self.stopped.set()
        self.over.wait()

    def stop_every_thread(self):
        # type: () -> None
        ptrace, tasks = ctypes.CDLL(None).ptrace, self.folder + "task/"
        seized = set()  # type: set[str]
        ptrace.argtypes = [ctypes.c_long] * 4

        def are_stopped():
            # type: () -> bool
            running = [task for task in listing(tasks) if b"".join(stat_fields(tasks + task)[:1]) not in NOT_RUNNING]
            for task in set(running) - seized:
                if ptrace(PTRACE_SEIZE, int(task), 0, 0) == 0:
                    ptrace(PTRACE_INTERRUPT, int(task), 0, 0)
                    seized.add(task)
            return not running

        if not wait_until(are_stopped):
            self.problem = "the process did not stop" if seized else "the system does not let one process pause another"

    def pieces(self, name, offset, sizes, checksums):
        # type: (str, int, list[int], list[int]) -> list[str | None]
        """Each compressed, or None if it still has the checksum that the host knows."""
        found = []  # type: list[str | None]
        for size, checksum in zip(sizes, checksums):  # noqa: B905
            data = self.read(self.files[name], offset, size)
            is_known = zlib.crc32(data) & 0xFFFFFFFF == checksum
            found.append(None if is_known else base64.b64encode(zlib.compress(data, 1)).decode("ascii"))
            offset += size
        return found

    @staticmethod
    def read(descriptor, offset, size):
        # type: (int, int, int) -> bytes
        data = b""
        try:
            os.lseek(descriptor, offset, os.SEEK_SET)
            more = os.read(descriptor, size)
            while more:
                data += more
                more = os.read(descriptor, size - len(data))
        except (OSError, OverflowError):
            pass
        return data

    def end(self):
        # type: () -> None
        self.over.set()
        for descriptor in self.files.values():
            os.close(descriptor)
        wait_until(lambda: len(listing("/proc/self/task")) <= self.own_threads)
        if self.of_parent:
            time.sleep(min(MOST_HEAD_START, HEAD_START_SHARE * abs(time.time() - self.started)))
            self.of_parent.end()


def wait_until(condition):
    # type: (Callable[[], bool]) -> bool
    deadline = time.time() + STOP_SECONDS
    while not condition():
        if time.time() > deadline:
            return False
        time.sleep(POLL_SECONDS)
    return True
