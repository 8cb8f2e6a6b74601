"""Garbage collection before a sample, kept cheap.

With torch imported a full collection takes 100 ms. So what survives the first step is frozen, which makes later
collections skip it, and is thawed now and then to see that none of it has died.
"""

import gc
import time

MYPY = False
if MYPY:
    from typing import Callable

# A thaw costs a full collection, so it waits for this many times that cost, or this many times the steps.
THAW_AFTER_COSTS = 50
THAW_AFTER_GROWTH = 16
FIRST_THAW_STEP = 16384
# If a thaw frees this much, frozen objects are dying, and freezing would pass them off as a leak.
DYING_BYTES = 16 << 10


class Collector(object):
    def __init__(self, live_bytes):
        # type: (Callable[[], int]) -> None
        self.live_bytes = live_bytes
        self.may_freeze = hasattr(gc, "freeze")  # from Python 3.7
        self.thaw_time = 0.0
        self.thaw_step = FIRST_THAW_STEP

    def collect(self, steps):
        # type: (int) -> None
        started = time.time()
        gc.collect()
        if not self.may_freeze:
            return
        if steps <= 1:
            self.freeze(started)
        elif started > self.thaw_time or steps > self.thaw_step:
            self.thaw_step = max(FIRST_THAW_STEP, steps * THAW_AFTER_GROWTH)
            before = self.live_bytes()
            gc.unfreeze()
            if gc.collect() and before - self.live_bytes() > DYING_BYTES:
                self.may_freeze = False
            else:
                self.freeze(started)

    def freeze(self, started):
        # type: (float) -> None
        gc.freeze()
        self.thaw_time = max(self.thaw_time, time.time() + THAW_AFTER_COSTS * (time.time() - started))
