"""Garbage collection before a sample, kept cheap.

With torch imported a full collection takes 100 ms. So most collections skip the old objects, and a thorough one now
and then sees that none of those has died.
"""

import gc
import time

MYPY = False
if MYPY:
    from typing import Callable

# A thorough collection waits for this many times its cost, or this many times the steps.
THOROUGH_AFTER_COSTS = 50
THOROUGH_AFTER_GROWTH = 16
FIRST_THOROUGH_STEP = 16384
# If one frees this much more, old objects are dying, and skipping them would pass that off as a leak.
DYING_BYTES = 4 << 10
CAN_FREEZE = hasattr(gc, "freeze")  # from Python 3.7


class Collector(object):
    def __init__(self, live_bytes):
        # type: (Callable[[], int]) -> None
        self.live_bytes = live_bytes
        self.may_skip = True
        self.due_time = 0.0
        self.due_step = FIRST_THOROUGH_STEP
        self.promotions = 0
        self.found = 0  # unreachable objects, at the last collection

    def collect(self, steps):
        # type: (int) -> None
        started = time.time()
        if steps <= 1 or not self.may_skip:
            self.found = gc.collect()
        else:
            self.collect_young()
            if started < self.due_time and steps < self.due_step:
                return
            self.due_step = max(FIRST_THOROUGH_STEP, steps * THOROUGH_AFTER_GROWTH)
            self.may_skip = not self.old_objects_died()
        if self.may_skip and CAN_FREEZE:
            gc.freeze()
        self.promotions = 0
        self.due_time = max(self.due_time, time.time() + THOROUGH_AFTER_COSTS * (time.time() - started))

    def collect_young(self):
        # type: () -> None
        """Without freezing, the oldest generation is left out unless the interpreter has moved objects into it."""
        self.found = gc.collect(2 if CAN_FREEZE or gc.get_count()[2] != self.promotions else 1)
        self.promotions = gc.get_count()[2]

    def old_objects_died(self):
        # type: () -> bool
        before = self.live_bytes()
        if CAN_FREEZE:
            gc.unfreeze()
        # Python 2.7's small objects are not on the heap's books, so count them too.
        found = gc.collect()
        return found > 0 and (before - self.live_bytes() > DYING_BYTES or found > DYING_BYTES // 64)
