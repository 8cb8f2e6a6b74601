"""Work that runs a loop of its own. It keeps the main thread, as it expects to, and waits at the top of each pass."""

import os
import sys

from ..channel import Refusal
from ..failures import Described, describe_failure
from .base import Workload

MYPY = False
if MYPY:
    from typing import Any, Callable

    from .base import Context

threads = __import__("_thread" if sys.version_info[0] > 2 else "thread")
start_new_thread, new_lock = threads.start_new_thread, threads.allocate_lock  # before gevent can replace them
thread_id = threads.get_ident
RAN_OUT = Refusal("ended", "it has no more steps")


class Stop(BaseException):
    """Leaves the loop, so that the code around it can clean up."""


class LoopingWorkload(Workload):
    own_threads = 1

    def __init__(self, path):
        # type: (str) -> None
        Workload.__init__(self, path)
        self.may_run, self.has_paused = new_lock(), new_lock()
        self.may_run.acquire()
        self.has_paused.acquire()
        self.turn = new_lock()  # of the one thread that answers, where several are in the loop
        self.pid = os.getpid()
        self.passes_granted = self.passes_left = 0
        self.has_ended = False
        self.is_stopping = False
        self.failure = None  # type: dict[str, object] | None
        self.on_resume = None  # type: Callable[[], Any] | None

    def main(self):
        # type: () -> None
        """Runs the work, which calls `next_pass` before each pass."""
        raise NotImplementedError

    def host(self, serve):
        # type: (Callable[[], Any]) -> None
        start_new_thread(serve, ())
        self.may_run.acquire()
        try:
            self.main()
            self.run_out()
        except Stop:
            self.end(None)
        except BaseException as error:
            self.end(None if self.is_stopping else self.describe(error))

    def describe(self, error):
        # type: (BaseException) -> dict[str, object]
        return describe_failure(error, self.path)

    def run_out(self):
        # type: () -> None
        self.end(describe_failure(RAN_OUT, self.path))

    def end(self, failure):
        # type: (dict[str, object] | None) -> None
        """Every later request gets the same answer. Only a fork returns."""
        if os.getpid() != self.pid:
            return
        self.turn.acquire()
        self.failure, self.has_ended = failure, True
        while True:
            self.has_paused.release()
            self.may_run.acquire()

    def passes(self):
        # type: () -> int
        return self.passes_granted - self.passes_left

    def next_pass(self):
        # type: () -> bool
        if self.passes_left <= 0:
            self.pause()
        self.passes_left -= 1
        return True

    def pause(self):
        # type: () -> None
        if os.getpid() != self.pid:
            self.passes_left = sys.maxsize
            return
        with self.turn:
            if self.passes_left > 0:
                return
            self.has_paused.release()
            self.may_run.acquire()
        if self.is_stopping:
            raise Stop
        if self.on_resume:
            self.on_resume()
            self.on_resume = None

    def setup(self, context):
        # type: (Context) -> None
        self.run(0)

    def run(self, count):
        # type: (int) -> Any
        self.passes_granted += count
        self.passes_left = count
        self.may_run.release()
        self.has_paused.acquire()
        self.raise_failure()
        return

    def raise_failure(self):
        # type: () -> None
        if self.failure:
            raise Described(self.failure)

    def in_stepping_thread(self, action):
        # type: (Callable[[], Any]) -> None
        self.on_resume = action
