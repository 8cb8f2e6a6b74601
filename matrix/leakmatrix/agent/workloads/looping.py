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
        self.passes_left = 0
        self.is_stopping = False
        self.failure = None  # type: dict[str, object] | None
        self.on_resume = None  # type: Callable[[], Any] | None

    def main(self):
        # type: () -> None
        """Runs the work, which calls `next_pass` before each pass."""
        raise NotImplementedError

    def host(self, serve):
        # type: (Callable[[], Any]) -> None
        pid = os.getpid()
        start_new_thread(serve, ())
        self.may_run.acquire()
        try:
            self.main()
            raise Refusal("raised", self.why_it_ended())
        except Stop:
            pass
        except BaseException as error:
            self.failure = None if self.is_stopping else describe_failure(error, self.path)
        while os.getpid() == pid:  # every later request gets the same answer
            self.has_paused.release()
            self.may_run.acquire()

    def why_it_ended(self):
        # type: () -> str
        return "it ended by itself"

    def next_pass(self, *_ignored):
        # type: (*Any) -> bool
        if not self.passes_left:
            self.has_paused.release()
            self.may_run.acquire()
            if self.is_stopping:
                raise Stop
            if self.on_resume:
                self.on_resume()
                self.on_resume = None
        self.passes_left -= 1
        return True

    def setup(self, context):
        # type: (Context) -> None
        self.run(0)

    def run(self, count):
        # type: (int) -> None
        self.passes_left = count
        self.may_run.release()
        self.has_paused.acquire()
        if self.failure:
            raise Described(self.failure)

    def in_stepping_thread(self, action):
        # type: (Callable[[], Any]) -> None
        self.on_resume = action
