"""A service whose work comes from the user's own client. Neither pauses, so a step is a millisecond."""

import os

from ..channel import Refusal
from ..outside.family import UNMEASURED
from ..reporter import HOOK_FOLDER
from .base import Stopwatch
from .service import Service, how_it_ended

MYPY = False
if MYPY:
    from typing import Any

    from .base import Context

# One that is idle still wakes now and then.
IDLE_TICKS_PER_SECOND = 0.5


class ClientService(Service):
    by_time = True

    def setup(self, context):
        # type: (Context) -> None
        Service.setup(self, context)
        self.ticks = self.milliseconds = 0
        self.start_client()
        self.stopwatch = Stopwatch()

    def has_port(self):
        # type: () -> bool
        """A queue's worker has none."""
        return bool(self.ready) or any("{port}" in word for word in self.command + self.client_command)

    def start_client(self):
        # type: () -> None
        path = [each for each in os.environ["PYTHONPATH"].split(os.pathsep) if each != HOOK_FOLDER]
        self.client = self.start(self.client_command, {UNMEASURED: "1", "PYTHONPATH": os.pathsep.join(path)})

    def run(self, count):
        # type: (int) -> Any
        ticks, passed = self.cpu_ticks(), self.stopwatch.wait(count)
        self.ticks += self.cpu_ticks() - ticks  # between the steps, reading the server takes its time too
        self.milliseconds += count
        self.require_running()
        status = self.client.poll()
        if status:
            raise Refusal("raised", "the client " + how_it_ended(status))
        if status == 0:
            self.start_client()
        return passed

    def teardown(self):
        # type: () -> None
        if self.ticks < int(IDLE_TICKS_PER_SECOND * self.milliseconds / 1000):
            raise Refusal("raised", "the server stayed idle, so the client sends too little or does not reach it")
