"""What the worker needs of any kind of work."""

import os
import sys
from time import sleep  # bound now, before gevent can replace it

from ..channel import Refusal
from ..inside.clock import real_time

MYPY = False
if MYPY:
    from typing import Any, Callable, NoReturn

IN_IMAGE = "LEAKMATRIX_IN_IMAGE" in os.environ


def make_importable(folder):
    # type: (str) -> None
    """In a user's image its own code wins: a copy beside the probe must not be measured in its place."""
    if IN_IMAGE:
        sys.path[:] = [os.getcwd()] + sys.path + [folder]
    else:
        sys.path.insert(0, folder)


class Context(object):
    """What a probe's `setup` is given."""

    def __init__(self, device, version):
        # type: (str, str) -> None
        self.device = str(device)
        self.version = str(version)

    def unavailable(self, reason):
        # type: (str) -> NoReturn
        raise Refusal("unavailable", reason)


class Stopwatch(object):
    """Counts every millisecond as a step, since the work also goes on while it is being read."""

    def __init__(self):
        # type: () -> None
        self.counted_to = real_time()

    def wait(self, milliseconds):
        # type: (int) -> int
        sleep(max(0, self.counted_to + milliseconds / 1000.0 - real_time()))
        passed = max(milliseconds, int(1000 * (real_time() - self.counted_to)))
        self.counted_to += passed / 1000.0
        return passed


class Workload(object):
    noun = "probe"
    ends = False  # the loop that is stepped has an end of its own
    by_time = False  # it never pauses, and a step is a millisecond
    is_client = False  # this process only drives the ones that are measured
    own_threads = 0

    def __init__(self, path):
        # type: (str) -> None
        self.path = path

    def host(self, serve):
        # type: (Callable[[], Any]) -> None
        """Calls `serve`, which answers the host's requests until the run ends."""
        serve()

    def in_stepping_thread(self, action):
        # type: (Callable[[], Any]) -> None
        action()

    def setup(self, context):
        # type: (Context) -> None
        raise NotImplementedError

    def run(self, count):
        # type: (int) -> Any
        """Takes this many steps. Work that goes by time says how many have passed."""
        raise NotImplementedError

    def observe(self, live_bytes, budget, most_bytes):
        # type: (Callable[[], int], float, int) -> Any
        """For a program, runs it as it is written, and gives a `leakmatrix.own_run.OwnRun`."""
        return

    def drains(self):
        # type: () -> list[tuple[str, Callable[[], Any]]]
        """The workload's own calls that wait for queued work, each with its name."""
        return []

    def settle(self):
        # type: () -> None
        """Before a sample, lets go of what only the running of the steps holds."""

    def roots(self):
        # type: () -> list[tuple[str, Any]]
        """Where the path to a holder should start, if it can."""
        return []

    def teardown(self):
        # type: () -> None
        pass


class Unreadable(Workload):
    """Stands for a file that is no workload, so that `setup` can say why."""

    def __init__(self, path, error):
        # type: (str, BaseException) -> None
        Workload.__init__(self, path)
        self.error = error

    def setup(self, context):
        # type: (Context) -> None
        raise self.error
