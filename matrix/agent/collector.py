"""Garbage collection before a sample, kept cheap."""

import gc
import time

MYPY = False
if MYPY:
    from typing import Callable

# With torch imported a full collection takes 100 ms. Past this cost, survivors are frozen so that most skip them.
SLOW_SECONDS = 0.005
# A thaw costs a full collection, so it waits for this many times that cost, or this many times the steps.
THAW_AFTER_COSTS = 50
THAW_AFTER_GROWTH = 16
FIRST_THAW_STEP = 4096
# If a thaw frees this much, frozen objects are dying, and freezing would pass them off as a leak.
DYING_BYTES = 16 << 10


class Collector(object):
    def __init__(self, live_bytes):
        # type: (Callable[[], int]) -> None
        self.live_bytes = live_bytes
        self.may_freeze = hasattr(gc, "freeze")  # from Python 3.7
        self.frozen = False
        self.thaw_time = 0.0
        self.thaw_step = FIRST_THAW_STEP

    def collect(self, steps):
        # type: (int) -> None
        started = time.time()
        gc.collect()
        slow = time.time() - started > SLOW_SECONDS
        if self.frozen and (started > self.thaw_time or steps > self.thaw_step):
            self.thaw()
            self.thaw_step = max(FIRST_THAW_STEP, steps * THAW_AFTER_GROWTH)
        elif self.frozen and steps > 1:
            return
        elif not slow:
            return
        if self.may_freeze:
            gc.freeze()
            self.frozen = True
            self.thaw_time = max(self.thaw_time, time.time() + THAW_AFTER_COSTS * (time.time() - started))

    def thaw(self):
        # type: () -> None
        before = self.live_bytes()
        gc.unfreeze()
        self.frozen = False
        if gc.collect() and before - self.live_bytes() > DYING_BYTES:
            self.may_freeze = False
