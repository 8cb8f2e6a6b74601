"""Takes the worker's place in a hunt: one pytest session, which repeats whichever test the host names."""

import array
import gc
import os
import sys

from .. import channel, frameworks
from ..channel import Refusal
from ..failures import describe_failure
from ..inside.clock import real_time
from ..inside.collector import clear_type_cache
from ..inside.gauges import Gauges, threads
from ..outside.family import listing
from ..paths import as_text, is_agent_file, place
from ..proof import Installed
from ..workloads.choice import native
from ..workloads.installed_tests import locate
from ..workloads.pytest_test import PytestTest, Records, run_once

MYPY = False
if MYPY:
    from typing import Any

NAMES_IN_A_REPLY, LONGEST_NAME = 80, 1000  # the host takes no reply over 1 MiB
GAUGES = ("heap", "mapped", "descriptors", "threads")
SECONDS_FROZEN = 30  # old garbage is collected only this often, since with torch loaded that takes half a second
SETTLING_RUNS = 2  # pytest holds on to parts of the last two runs
SMALL_OBJECT_BYTES = 16
count_blocks = getattr(sys, "getallocatedblocks", int)  # those of Python's own allocator, where it is in use


def main(requests, replies):
    # type: (int, int) -> None
    sys.dont_write_bytecode = not getattr(sys, "pycache_prefix", None)  # nothing goes beside the user's files
    Screener(requests, replies).serve()


class Screener(PytestTest):
    """A method for each request. `collect` starts pytest, and the later requests are served inside its session."""

    def __init__(self, requests, replies):
        # type: (int, int) -> None
        PytestTest.__init__(self, "", "")
        self.requests, self.replies, self.pid = channel.requests(requests), replies, os.getpid()
        self.gauges = Gauges()
        self.files = []  # type: list[str]
        self.unreadable = {}  # type: dict[str, str]
        self.item = None  # type: Any
        self.records = None  # type: Any
        self.installed = None  # type: Installed | None
        self.call_seconds, self.thaw_at = 0.0, real_time() + SECONDS_FROZEN

    def serve(self):
        # type: () -> None
        for request in self.requests:
            try:
                if request["do"] == "setup":
                    channel.reply(self.replies, "ready", version=self.identify(request["proof"]))
                else:
                    self.answer(channel.method_for(self, request)(**request))
            except BaseException as error:
                channel.reply(self.replies, "failed", noun="test", **describe_failure(error, ""))

    def answer(self, answer):
        # type: (Any) -> None
        channel.reply(self.replies, "answers", answers=[answer])

    def identify(self, proof):
        # type: (Any) -> str
        if not self.gauges.allocator.name:
            raise Refusal("unavailable", "a hunt needs the statistics of glibc, jemalloc or tcmalloc")
        self.installed = proof and Installed(proof["distribution"], proof.get("module", ""))
        return self.installed.version if self.installed else ""

    def collect(self, places, are_modules, selection, keyword, only_files):
        # type: (list[str], bool, str, str, bool) -> None
        """Only returns to fail."""
        self.root, self.only_files = os.getcwd(), only_files
        paths = [os.path.join(self.root, native(each)) for each in places]
        if are_modules:
            self.root, paths = locate(native(places[0]))[0], [locate(native(each))[1] for each in places]
        paths, options = [path + native(selection) for path in paths], ["-k", native(keyword), "--tb=short"]
        self.run_pytest(paths, self.root if are_modules else "", options, file_plugins(__import__("pytest"), self))
        raise self.problem or Refusal("raised", "pytest did not start")

    def repeat(self, session):
        # type: (Any) -> None
        if self.installed:
            self.installed.check_imports()
        self.items, self.folder = session.items, os.getcwd()
        self.answer({"files": self.files, "unreadable": self.unreadable, "tests": len(self.items)})
        self.serve()

    def file_of(self, node):
        # type: (Any) -> str
        return as_text(os.path.relpath(str(getattr(node, "path", None) or node.fspath), self.root))

    def names(self, start):
        # type: (int) -> list[tuple[str, str]]
        items = self.items[start : start + NAMES_IN_A_REPLY]
        return [(self.file_of(item), as_text(item.nodeid.partition("::")[2])[:LONGEST_NAME]) for item in items]

    def first_run(self, number):
        # type: (int) -> dict[str, Any]
        self.leave_for(self.items[number])
        self.item, self.problem, self.records = self.items[number], None, None
        return self.timed_run()

    def leave_for(self, item):
        # type: (Any) -> None
        """Tears down the wider fixtures that the next test does not share."""
        if self.item and self.item.parent is not item.parent:
            teardown = item.session._setupstate.teardown_exact
            try:
                teardown(*(self.item, item)[3 - teardown.__code__.co_argcount :])  # before pytest 7 it takes both
            except BaseException:
                pass  # that is no fault of the next test's
        if hasattr(gc, "unfreeze") and real_time() > self.thaw_at:
            gc.unfreeze()
            self.thaw_at = real_time() + SECONDS_FROZEN
        os.chdir(self.folder)

    def timed_run(self):
        # type: () -> dict[str, Any]
        started = real_time()
        self.run_times(1)
        return self.outcome(runs=1, seconds=real_time() - started, call_seconds=self.call_seconds)

    def window(self, runs):
        # type: (int) -> dict[str, Any]
        """Both readings follow runs, and are kept as plain numbers, so that our own objects cancel out."""
        gains, seconds = array.array("d", [0] * len(GAUGES)), array.array("d", [0])
        if hasattr(gc, "freeze"):  # so that a reading has only new objects to collect
            gc.collect()
            gc.freeze()
        for sign, count in ((-1, SETTLING_RUNS), (1, runs)):
            seconds[0] = real_time()
            self.run_times(count)
            seconds[0] = real_time() - seconds[0]
            self.read(gains, sign)
        return self.outcome(runs=runs, seconds=seconds[0], **{name: int(gains[at]) for at, name in enumerate(GAUGES)})

    def outcome(self, **fields):
        # type: (**Any) -> dict[str, Any]
        if self.problem:
            return {"problem": as_text(self.problem.args[0])[:400], "is_skipped": self.problem.kind == "unavailable"}
        return fields

    def run_times(self, runs):
        # type: (int) -> None
        item = self.item
        while runs and not self.problem:
            run_once(item)
            if os.getpid() != self.pid:  # a fork of the test's
                os._exit(0)
            self.records = self.records or Records(item, self.fixtures)
            self.records.forget()
            runs -= 1

    def note(self, report):
        # type: (Any) -> None
        self.call_seconds = report.duration if getattr(report, "when", "") == "call" else self.call_seconds
        PytestTest.note(self, report)

    def read(self, totals, sign):
        # type: (Any, int) -> None
        settle()
        heap, mapped = self.gauges.live()
        heap += SMALL_OBJECT_BYTES * count_blocks()
        for at, value in enumerate((heap, mapped, len(listing("/proc/self/fd")), threads())):
            totals[at] += sign * value

    def busiest_line(self, runs):
        # type: (int) -> tuple[str, float]
        """The Python line that allocates most of what stays, and its bytes per run."""
        if sys.version_info[0] == 2:
            return "", 0
        import tracemalloc

        tracemalloc.start()
        snapshots = []
        for count in (2, runs):
            self.run_times(count)
            settle()
            snapshots.append(tracemalloc.take_snapshot())
        tracemalloc.stop()
        for change in sorted(snapshots[1].compare_to(snapshots[0], "lineno"), key=lambda each: -each.size_diff):
            frame = change.traceback[0]
            is_ours = frame.filename == tracemalloc.__file__ or is_agent_file(frame.filename)
            if change.count_diff >= runs and not is_ours:  # fewer are a table that was replaced
                return place(frame.filename, frame.lineno), float(change.size_diff) / runs
        return "", 0


def settle():
    # type: () -> None
    for _name, drain in frameworks.drains():
        drain()
    clear_type_cache()
    gc.collect()


def file_plugins(pytest, screener):
    # type: (Any, Screener) -> list[Any]
    def is_file(collector):
        # type: (Any) -> bool
        return isinstance(collector, pytest.File) and not isinstance(collector, getattr(pytest, "Package", ()))

    def list_only(collector):
        # type: (Any) -> Any
        """To list a suite's files, none is imported."""
        if not (screener.only_files and is_file(collector)):
            return None
        screener.files.append(screener.file_of(collector))
        return sys.modules["_pytest.runner"].CollectReport(collector.nodeid, "passed", None, [])

    def keep_problem(collector):
        # type: (Any) -> Any
        report = (yield).get_result()
        screener.problem = None
        PytestTest.note(screener, report)
        if screener.problem:
            screener.unreadable[screener.file_of(collector)] = as_text(screener.problem.args[0])[:400]
            if is_file(collector):  # or pytest may give up on the other files too
                report.outcome, report.longrepr, report.result = "passed", None, []

    hooks = (pytest.hookimpl(tryfirst=True)(list_only), pytest.hookimpl(hookwrapper=True)(keep_problem))
    return [type("Files", (object,), {"pytest_make_collect_report": staticmethod(hook)})() for hook in hooks]
