"""For memory that no allocation profiler follows: which of the user's lines was running when it grew.

It also notes the libraries that a step runs.
"""

import ctypes
import mmap
import os
import sys

from ..inside import allocators
from ..inside.bundled import BundledAllocators
from .frames import described, is_own, library_of, write

MYPY = False
if MYPY:
    from typing import Any

tracer = None  # type: Any


class Tracer(object):
    def __init__(self):
        # type: () -> None
        self.bundled, self.allocator = BundledAllocators(), allocators.find()
        self.statm = os.open("/proc/self/statm", os.O_RDONLY)
        self.growth = {}  # type: dict[tuple[str, int], list[int]]
        self.libraries = {}  # type: dict[str, int]
        self.running, self.level = ("", 0), self.read()

    def read(self):
        # type: () -> tuple[int, int, int]
        os.lseek(self.statm, 0, os.SEEK_SET)
        pages = os.read(self.statm, 256).split()
        private = (int(pages[1]) - int(pages[2])) * mmap.PAGESIZE
        return self.bundled.read().get("bundled", 0), private, self.allocator.read()[0]

    def on_call(self, frame, event, _argument):
        # type: (Any, str, Any) -> Any
        path = frame.f_code.co_filename
        if is_own(path):
            return self.on_line
        if library_of(path) and frame.f_back and is_own(frame.f_back.f_code.co_filename):
            self.libraries[library_of(path)] = self.libraries.get(library_of(path), 0) + 1
        return None

    def on_line(self, frame, event, _argument):
        # type: (Any, str, Any) -> Any
        level, totals = self.read(), self.growth.setdefault(self.running, [0, 0, 0])
        for at in range(3):
            totals[at] += level[at] - self.level[at]
        if event == "return" and frame.f_back:
            frame = frame.f_back
        path = frame.f_code.co_filename
        self.running, self.level = (path, frame.f_lineno) if is_own(path) else ("", 0), level
        return self.on_line

    def on_c_call(self, frame, event, function):
        # type: (Any, str, Any) -> None
        if event == "c_call" and is_own(frame.f_code.co_filename):
            name = function.__module__ or type(function.__self__).__module__
            library = library_of(getattr(sys.modules.get(name), "__file__", None) or "")
            if library:
                self.libraries[library] = self.libraries.get(library, 0) + 1


def start():
    # type: () -> None
    """In the thread that steps. A script's loop is already running there."""
    global tracer
    tracer = Tracer()
    frame = sys._getframe()  # type: Any
    while frame:
        frame.f_trace = tracer.on_line if is_own(frame.f_code.co_filename) else None
        frame = frame.f_back
    sys.settrace(tracer.on_call)
    sys.setprofile(tracer.on_c_call)


def start_when_called(_argument):
    # type: (Any) -> int
    start()
    return 0


pending_start = ctypes.PYFUNCTYPE(ctypes.c_int, ctypes.c_void_p)(start_when_called)


def start_in_child():
    # type: () -> None
    """From the thread that answers requests. Before Python 3.12 only the main thread can be reached from there."""
    global tracer
    trace_all_threads = getattr(__import__("threading"), "settrace_all_threads", None)
    if trace_all_threads:
        tracer = Tracer()
        trace_all_threads(tracer.on_call)
    else:
        ctypes.pythonapi.Py_AddPendingCall(pending_start, None)


def stop():
    # type: () -> None
    if not tracer:  # its main thread has not run since
        return
    lines = [(line, totals) for line, totals in list(tracer.growth.items()) if line[0]]
    write(
        "traced",
        {
            "bundled": [described([line], 0, totals[0]) for line, totals in lines],
            "private": [described([line], 0, totals[1]) for line, totals in lines],
            "heap": [described([line], 0, totals[2]) for line, totals in lines],
            "libraries": sorted(tracer.libraries),
        },
    )
