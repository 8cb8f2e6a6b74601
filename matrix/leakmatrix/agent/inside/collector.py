"""Garbage collection before a sample, kept cheap.

With torch imported a full collection takes 100 ms. So most collections skip the objects that survived an earlier one,
and a thorough one sees that none of those has died: now and then, and always before growth is called a leak.
"""

import gc
import sys
import time

MYPY = False
if MYPY:
    from typing import Callable

# A thorough collection waits for this many times its cost.
REST_PER_COST = 50
# If one frees this much more, old objects are dying, and from then on none is skipped.
DYING_BYTES, DYING_OBJECTS = 4 << 10, 64
CAN_FREEZE = hasattr(gc, "freeze")  # from Python 3.7; before that, the oldest generation is skipped
# Python keeps the last 4,096 attribute names that were looked up. Where each is a new string, that fills for minutes.
clear_type_cache = getattr(sys, "_clear_internal_caches", None) or sys._clear_type_cache


class Collector(object):
    def __init__(self, live_bytes):
        # type: (Callable[[], int]) -> None
        self.live_bytes = live_bytes
        self.may_skip = True
        self.due = 0.0
        self.found = 0  # unreachable objects, at the last collection

    def collect(self, steps, thorough):
        # type: (int, bool) -> None
        started = time.time()
        clear_type_cache()
        young_only = self.may_skip and steps > 1
        self.found = gc.collect(1 if young_only and not CAN_FREEZE else 2)
        if young_only and (thorough or started > self.due):
            self.may_skip = not self.old_objects_died()
            young_only = False
        if not young_only:
            self.due = max(self.due, time.time() + REST_PER_COST * (time.time() - started))
        if self.may_skip and CAN_FREEZE:
            gc.freeze()

    def old_objects_died(self):
        # type: () -> bool
        before = self.live_bytes()
        if CAN_FREEZE:
            gc.unfreeze()
        # Python 2.7's small objects are not in the heap's statistics, so count them too.
        found = gc.collect()
        return found > DYING_OBJECTS or (found > 0 and before - self.live_bytes() > DYING_BYTES)
