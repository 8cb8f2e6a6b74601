"""What the worker needs of any kind of work."""

from ..channel import Refusal

MYPY = False
if MYPY:
    from typing import Any, Callable, NoReturn


class Context(object):
    """What a probe's `setup` is given."""

    def __init__(self, device, version):
        # type: (str, str) -> None
        self.device = str(device)
        self.version = str(version)

    def unavailable(self, reason):
        # type: (str) -> NoReturn
        raise Refusal("unavailable", reason)


class Workload(object):
    def __init__(self, path):
        # type: (str) -> None
        self.path = path

    def setup(self, context):
        # type: (Context) -> None
        raise NotImplementedError

    def run(self, count):
        # type: (int) -> None
        """Takes this many steps."""
        raise NotImplementedError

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
