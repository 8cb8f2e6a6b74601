"""The measured process. It keeps no samples, so that it adds no growth of its own."""

import os
import sys
import time

from . import channel, devices, reporter
from .ending_threads import EndingThreads
from .inside.clock import real_time
from .inside.inspector import Inspector
from .inside.object_graph import objects_in_heap
from .inside.threads import are_parked, has_sleeper
from .process_setup import prepare_process
from .stepper import Stepper
from .workloads.base import Context, Unreadable
from .workloads.choice import choose_workload

MYPY = False
if MYPY:
    from typing import Any, Callable, NoReturn

    from .workloads.base import Workload

SETTLE_SECONDS = 0.001


def main():
    # type: () -> NoReturn
    requests, replies = map(int, os.environ.pop("LEAKMATRIX_WORKER").split())
    prepare_process(requests, replies)
    if os.environ.pop("LEAKMATRIX_HUNT", ""):
        from .hunting import screener

        run_then_exit(screener.main, requests, replies)
    path = os.environ["LEAKMATRIX_PROBE"]
    try:
        workload = choose_workload(path)
    except BaseException as error:
        workload = Unreadable(path, error)
    sys.dont_write_bytecode = not getattr(sys, "pycache_prefix", None)  # nothing goes beside the user's files
    run_then_exit(workload.host, lambda: run_then_exit(serve, workload, requests, replies))


def run_then_exit(function, *arguments):
    # type: (Callable[..., Any], *Any) -> NoReturn
    try:
        function(*arguments)
    except BaseException:
        sys.excepthook(*sys.exc_info())
    finally:
        os._exit(1)


def serve(workload, requests, replies):
    # type: (Workload, int, int) -> None
    worker, pid = Worker(workload), os.getpid()
    for request in channel.requests(requests):
        try:
            event, fields = channel.method_for(worker, request)(**request)
        except BaseException as error:
            from .failures import describe_failure

            event, fields = "failed", dict(describe_failure(error, workload.path), noun=workload.noun)
        if os.getpid() != pid:  # a fork of the probe's that came back from its step
            return
        channel.reply(replies, event, **fields)
        del fields  # or a census would find it


class Worker(object):
    """A method for each request, which returns the reply."""

    def __init__(self, workload):
        # type: (Workload) -> None
        self.workload = workload
        self.inspector = Inspector(workload.roots)
        self.gauges, self.collector = self.inspector.gauges, self.inspector.collector
        self.installed = None  # type: Any
        self.has_sleeper = False

    def setup(self, device, version, proof):
        # type: (str, str, Any) -> tuple[str, dict[str, Any]]
        if proof:
            from .proof import installed_release

            self.installed = installed_release(proof)
        found = self.installed.version if self.installed else ""
        self.context = Context(device, version or found)
        self.device = devices.KINDS[device]()
        self.stepper = Stepper(self.workload, self.device)
        reporter.follow_children()
        self.workload.setup(self.context)
        self.check_imports()
        self.ending_threads = EndingThreads()
        return "ready", {
            "python": "%d.%d" % sys.version_info[:2],
            "python_version": "%d.%d.%d" % sys.version_info[:3] + "t" * ("t" in getattr(sys, "abiflags", "")),
            "version": found,
            "pid": os.getpid(),
            "allocator": self.gauges.allocator.name,
            "objects_in_heap": objects_in_heap(),
            "can_inspect": True,
            "is_client": self.workload.is_client,
            "ends": self.workload.ends,
            "by_time": self.workload.by_time,
        }

    def observe(self, budget, most_bytes):
        # type: (float, int) -> tuple[str, dict[str, Any]]
        return "observed", {"run": self.workload.observe(lambda: sum(self.live()), budget, most_bytes)}

    def advance(self, steps, max_growth, thorough=False):
        # type: (int, int, bool) -> tuple[str, dict[str, Any]]
        started = real_time()
        done = self.stepper.run(steps, max_growth)
        self.stepper.drain()
        seconds = real_time() - started
        if done == self.stepper.steps > 0 and not (self.device.in_use() or self.workload.is_client):
            raise channel.Refusal("raised", "the probe ran without using the %s device" % self.context.device)
        self.ending_threads.wait()
        collected = 0
        if self.collector.found:  # a reading walks every free block, so skip two where there is no garbage
            collected = self.collected(thorough)
        else:
            self.collect(thorough)
        drains = self.stepper.drains()
        self.has_sleeper = self.has_sleeper or has_sleeper()
        counters = dict(self.gauges.read(), **self.device.read())
        if "threads" in counters:
            counters["threads"] -= self.workload.own_threads
        return "sample", {
            "steps": done,
            "seconds": seconds,
            "collected": 0 if self.workload.is_client else collected,
            "counters": counters,
            "near_limit": self.gauges.nears_mapping_limit(),
            "sync_call": drains[0][0] if drains else "",
            "driver_scope": self.device.driver_scope(),
            "has_sleeper": self.has_sleeper,
            "is_parked": are_parked(),
            "bundled": sorted(self.gauges.bundled.readers),
        }

    def burst(self, steps, max_growth):
        # type: (int, int) -> tuple[str, dict[str, Any]]
        started = real_time()
        done = self.stepper.run(steps, max_growth, draining=False)
        self.ending_threads.wait()
        queued = real_time()
        drained, ended = self.freed_by(self.stepper.drain), real_time()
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

    def inspect(self, request):
        # type: (dict[str, Any]) -> tuple[str, dict[str, Any]]
        """The requests that Python children answer too."""
        if request["do"] == "prepare_scan" and self.stepper.drains():
            self.collect(thorough=True)
        return "answers", {"answers": [channel.method_for(self.inspector, request)(**request)]}

    def trace(self):
        # type: () -> tuple[str, dict[str, Any]]
        from .profiling import line_tracer

        self.workload.in_stepping_thread(line_tracer.start)
        return "finished", {}

    def finish(self):
        # type: () -> tuple[str, dict[str, Any]]
        self.check_imports()
        self.workload.teardown()
        return "finished", {}

    def collect(self, thorough=False):
        # type: (bool) -> None
        self.collector.collect(self.stepper.steps, thorough)
        if self.stepper.drains():
            # Freeing an array is queued work too, and an engine's threads drop theirs just after the wait ends.
            time.sleep(SETTLE_SECONDS)
            self.stepper.drain()

    def collected(self, thorough=False):
        # type: (bool) -> int
        """Nothing if there was no garbage: other threads free memory at the same time."""
        freed = self.freed_by(lambda: self.collect(thorough))
        return freed if self.collector.found else 0

    def freed_by(self, action):
        # type: (Callable[[], Any]) -> int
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
