"""Measures the process that it runs in. Its methods answer requests, in the worker or in a Python child."""

import gc
import importlib
import os

from .. import channel
from ..outside.family import own_children
from ..server_device import ServerDevice
from . import clock
from .collector import Collector
from .gauges import Gauges
from .object_graph import Roots
from .threads import has_sleeper

MYPY = False
if MYPY:
    from typing import Any, Callable

AGENT_PACKAGE = __name__.partition(".")[0]


class Inspector(object):
    def __init__(self, first_roots=list):
        # type: (Callable[[], list[tuple[str, Any]]]) -> None
        self.gauges, self.device, self.first_roots = Gauges(), ServerDevice(), first_roots
        self.collector = Collector(lambda: sum(self.gauges.live()))
        self.counter = None  # type: Any
        self.listing = None  # type: Any
        self.holders = None  # type: Any

    def read(self, steps, thorough):
        # type: (int, bool) -> dict[str, Any]
        self.collector.collect(steps, thorough)
        on_device, scope = self.device.read()
        return {"counters": dict(self.gauges.read(), **on_device), "has_sleeper": has_sleeper(), "driver_scope": scope}

    def trim(self):
        # type: () -> int
        return self.gauges.trim()

    def prepare_scan(self):
        # type: () -> bool
        """Garbage would pass for lost."""
        if self.gauges.allocator.name != "glibc":
            return False
        collect_everything()
        return True

    def prepare_census(self):
        # type: () -> int
        from .census import Census
        from .holders import Holders
        from .listing import Listing

        self.holders = self.holders or Holders(self.gauges)
        self.counter, self.listing = self.counter or Census(self.holders), self.listing or Listing()
        return os.getpid()

    def start_census(self):
        # type: () -> Any
        collect_everything()
        return self.counter.start(self.roots())

    def list_objects(self):
        # type: () -> Any
        return self.listing.make(self.roots())

    def listed(self, start):
        # type: (int) -> Any
        return self.listing.rows(start)

    def name_holders(self, **found):
        # type: (**Any) -> Any
        return self.counter.name(self.roots(), **found)

    def weigh_names(self):
        # type: () -> Any
        collect_everything()
        return self.holders.weigh_names(self.first_roots())

    def end_census(self):
        # type: () -> bool
        if self.counter:
            self.counter = self.listing = None
            self.gauges.trim()  # or the census's own memory would look retained
        return True

    def roots(self):
        # type: () -> Roots
        return Roots(self.first_roots(), list(vars(self.counter).values()) + list(vars(self.listing).values()))

    def holder(self, action, arguments):
        # type: (str, dict[str, Any]) -> Any
        """A method of `Holders`. A child that started after the census has none, and gives no answer."""
        if action == "study":
            collect_everything()  # frozen functions are hidden
        return self.holders and channel.method_for(self.holders, {"do": action})(**arguments)

    def skip(self, seconds, pids):
        # type: (float, list[int]) -> bool
        """In these processes, or else in all without children: a parent may take the jump for its workers' silence."""
        if os.getpid() in pids or not (pids or own_children()):
            clock.skip(seconds)
        return True

    def profile(self, profiler, action, arguments):
        # type: (str, str, dict[str, Any]) -> bool
        """For `leakmatrix.explain`. What an action finds goes to the output folder."""
        getattr(importlib.import_module("%s.profiling.%s" % (AGENT_PACKAGE, profiler)), action)(**arguments)
        return True


def collect_everything():
    # type: () -> None
    if hasattr(gc, "unfreeze"):
        gc.unfreeze()
    gc.collect()
