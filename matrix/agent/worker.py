"""The measured process. It keeps no samples, so that it adds no growth of its own."""

import fcntl
import itertools
import os
import resource
import signal
import sys
import time

from . import channel, devices, frameworks, probe
from .collector import Collector
from .ending_threads import EndingThreads
from .gauges import Gauges, address_space
from .proof import Installed

MYPY = False
if MYPY:
    from typing import Any, Callable

# Queues keep their high-water mark. Draining at a fixed pace keeps that mark from rising with the batch.
STEPS_PER_DRAIN = 32
GUARD_SECONDS = 0.001
SETTLE_SECONDS = 0.001
DESCRIPTOR_LIMIT = 16384
clock = getattr(time, "perf_counter", time.time)  # type: Callable[[], float]


def serve(path, requests, replies):
    # type: (str, int, int) -> None
    prepare_process(requests, replies)
    worker, pid = Worker(path), os.getpid()
    for request in channel.requests(requests):
        try:
            event, fields = getattr(worker, request.pop("do"))(**request)
        except BaseException as error:
            event, fields = "failed", probe.describe_failure(error)
        if os.getpid() != pid:  # a fork of the probe's that came back from its step
            return
        channel.reply(replies, event, **fields)


def prepare_process(*private_descriptors):
    # type: (*int) -> None
    for descriptor in private_descriptors:
        fcntl.fcntl(descriptor, fcntl.F_SETFD, fcntl.FD_CLOEXEC)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if 0 <= soft < DESCRIPTOR_LIMIT <= hard:
        resource.setrlimit(resource.RLIMIT_NOFILE, (DESCRIPTOR_LIMIT, hard))
    if sys.version_info[0] > 2:
        import faulthandler

        faulthandler.enable(all_threads=False)
        faulthandler.register(signal.SIGQUIT, all_threads=False)


class Worker(object):
    """A method for each request, which returns the reply."""

    def __init__(self, path):
        # type: (str) -> None
        self.path = path
        self.gauges = Gauges()
        self.collector = Collector(lambda: sum(self.gauges.live()))
        self.steps = 0

    def setup(self, device, version, proof):
        # type: (str, str, Any) -> tuple[str, dict[str, Any]]
        self.context = probe.Context(device, version)
        self.installed = Installed(proof["distribution"], proof.get("module", "")) if proof else None
        found = self.installed.version if self.installed else ""
        self.context.version = str(version or found)
        self.device = devices.KINDS[device]()
        self.probe = probe.load(self.path)
        self.state = self.probe.setup(self.context) if hasattr(self.probe, "setup") else None
        self.check_imports()
        self.ending_threads = EndingThreads()
        return "ready", {
            "python": "%d.%d" % sys.version_info[:2],
            "version": found,
            "imported": frameworks.imported(),
            "allocator": self.gauges.allocator.name,
            "objects_in_heap": getattr(sys, "getallocatedblocks", lambda: 1)() == 0,
        }

    def advance(self, steps, max_growth, thorough=False):
        # type: (int, int, bool) -> tuple[str, dict[str, Any]]
        started = clock()
        done = self.run(steps, max_growth, self.drains())
        self.drain()
        seconds = clock() - started
        if done == self.steps > 0 and not self.device.in_use():
            raise channel.Refusal("raised", "the probe ran without using the %s device" % self.context.device)
        self.ending_threads.wait()
        collected = 0
        if self.collector.found:  # a reading walks every free block, so skip two where there is no garbage
            collected = self.collected(thorough)
        else:
            self.collect(thorough)
        drains = self.drains()
        return "sample", {
            "steps": done,
            "seconds": seconds,
            "collected": collected,
            "counters": dict(self.gauges.read(), **self.device.read()),
            "near_limit": self.gauges.nears_mapping_limit(),
            "sync_call": drains[0][0] if drains else "",
            "driver_scope": self.device.driver_scope(),
        }

    def burst(self, steps, max_growth):
        # type: (int, int) -> tuple[str, dict[str, Any]]
        started = clock()
        done = self.run(steps, max_growth, [])
        self.ending_threads.wait()
        queued = clock()
        drained, ended = self.freed_by(self.drain), clock()
        return "burst", {
            "steps": done,
            "seconds": ended - started,
            "drain_seconds": ended - queued,
            "drained": drained,
            "collected": self.collected(),
        }

    def trim(self):
        # type: () -> tuple[str, dict[str, Any]]
        return "trimmed", {"bytes": self.gauges.trim()}

    def profile(self, action, **arguments):
        # type: (str, **int) -> tuple[str, dict[str, Any]]
        """For `matrix.explain`. What an action finds goes to the output folder."""
        from . import heaptrack, mappings, objects

        if action in ("objects", "mappings"):
            (objects if action == "objects" else mappings).record(self, **arguments)
        else:
            getattr(heaptrack, action)()
        return "finished", {}

    def finish(self):
        # type: () -> tuple[str, dict[str, Any]]
        self.check_imports()
        if hasattr(self.probe, "teardown"):
            self.probe.teardown(self.state)
        return "finished", {}

    def run(self, steps, max_growth, drains):
        # type: (int, int, list[tuple[str, Callable[[], Any]]]) -> int
        """Stops early once the process has grown by `max_growth`, so that a sudden leak is sampled, not killed."""
        step, state = self.probe.step, self.state
        size, next_check, done = address_space(), 0.0, 0
        while done < steps:
            count = min(STEPS_PER_DRAIN, steps - done)
            for _ in itertools.repeat(None, count):
                step(state)
            done += count
            for _name, drain in drains:
                drain()
            if clock() > next_check:
                if max(now - then for now, then in zip(address_space(), size)) > max_growth:  # noqa: B905
                    break
                next_check = clock() + GUARD_SECONDS
        self.steps += done
        return done

    def drains(self):
        # type: () -> list[tuple[str, Callable[[], Any]]]
        own = [("the probe's sync(state)", lambda: self.probe.sync(self.state))] if hasattr(self.probe, "sync") else []
        return own + self.device.drains()

    def drain(self):
        # type: () -> None
        for _name, drain in self.drains():
            drain()

    def collect(self, thorough=False):
        # type: (bool) -> None
        self.collector.collect(self.steps, thorough)
        if self.drains():
            # Freeing an array is queued work too, and an engine's threads drop theirs just after the wait ends.
            time.sleep(SETTLE_SECONDS)
            self.drain()

    def collected(self, thorough=False):
        # type: (bool) -> int
        """Nothing if there was no garbage: other threads free memory at the same time."""
        freed = self.freed_by(lambda: self.collect(thorough))
        return freed if self.collector.found else 0

    def freed_by(self, action):
        # type: (Callable[[], None]) -> int
        before = self.live()
        action()
        return sum(max(0, before[index] - after) for index, after in enumerate(self.live()))

    def live(self):
        # type: () -> tuple[int, ...]
        return self.gauges.live() + (self.device.allocated(),)

    def check_imports(self):
        # type: () -> None
        if self.installed:
            self.installed.check_imports()
