"""Takes a workload's steps, and waits for the work that they queue."""

from .inside.clock import real_time
from .inside.gauges import address_space

MYPY = False
if MYPY:
    from typing import Any, Callable

    from .devices import Cpu
    from .workloads.base import Workload

# Queues keep their high-water mark. Draining at a fixed pace keeps that mark from rising with the batch.
STEPS_PER_DRAIN = 32
GUARD_SECONDS = 0.001


class Stepper(object):
    def __init__(self, workload, device):
        # type: (Workload, Cpu) -> None
        self.workload, self.device = workload, device
        self.steps = 0

    def run(self, steps, max_growth, draining=True):
        # type: (int, int, bool) -> int
        """Stops early once the process has grown by `max_growth`, so that a sudden leak is sampled, not killed."""
        drains = self.drains() if draining else []
        size, next_check, done = address_space(), 0.0, 0
        while done < steps:
            count = min(STEPS_PER_DRAIN, steps - done)
            done += self.workload.run(count) or count
            for _name, drain in drains:
                drain()
            if real_time() > next_check:
                if max(now - then for now, then in zip(address_space(), size)) > max_growth:  # noqa: B905
                    break
                next_check = real_time() + GUARD_SECONDS
        self.steps += done
        return done

    def drains(self):
        # type: () -> list[tuple[str, Callable[[], Any]]]
        return self.workload.drains() + self.device.drains()

    def drain(self):
        # type: () -> None
        for _name, drain in self.drains():
            drain()
        self.workload.settle()
