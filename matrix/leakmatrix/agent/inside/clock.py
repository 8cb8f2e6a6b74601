"""Moves Python's clocks forward, so that timers fire and entries expire without a wait.

Code takes `time.monotonic` by name at import, so replacing the module's attribute would not reach it. Instead, each
function object is pointed at other code. That is done only when first needed, so until then the workload is untouched.
"""

import ctypes
import gc
import sys
import time

MYPY = False
if MYPY:
    from typing import Any, Callable

CALLBACK = ctypes.PYFUNCTYPE(ctypes.py_object, ctypes.c_void_p, ctypes.c_void_p)
CLOCKS = ("time", "monotonic", "perf_counter", "time_ns", "monotonic_ns", "perf_counter_ns")
skipped = 0.0
definitions = []  # type: list[Any]


class MethodDefinition(ctypes.Structure):
    _fields_ = [("name", ctypes.c_char_p), ("code", ctypes.c_void_p), ("flags", ctypes.c_int), ("doc", ctypes.c_char_p)]


def real_time(read=getattr(time, "perf_counter", time.time)):  # noqa: B008
    # type: (Callable[[], float]) -> float
    return read() - skipped


def skip(seconds):
    # type: (float) -> None
    global skipped
    if not definitions:
        for name in CLOCKS:
            redirect(getattr(time, name, None), 10**9 if name.endswith("_ns") else 1)
        redirect_datetime()
    skipped += seconds


def redirect(function, units_per_second):
    # type: (Any, int) -> None
    if type(function) is not type(len):
        return
    # A built-in function starts with a pointer to its definition.
    pointer = ctypes.c_void_p.from_address(id(function) + object.__basicsize__)
    old = MethodDefinition.from_address(pointer.value or 0)
    real, module = CALLBACK(old.code), id(time)
    code = CALLBACK(lambda _module, _arguments: real(module, None) + int(skipped * units_per_second))
    new = MethodDefinition(old.name, ctypes.cast(code, ctypes.c_void_p), old.flags, old.doc)
    definitions.append((code, new))
    pointer.value = ctypes.addressof(new)


def redirect_datetime():
    # type: () -> None
    """`datetime.now` reads the system's clock directly."""
    module = sys.modules.get("_datetime") or sys.modules.get("datetime")
    if not module:
        return
    methods = gc.get_referents(vars(module.datetime))[0]

    def ahead(method):
        # type: (Any) -> Any
        def now(kind, *arguments, **keywords):
            # type: (Any, *Any, **Any) -> Any
            return method.__get__(None, kind)(*arguments, **keywords) + module.timedelta(seconds=skipped)

        return classmethod(now)

    methods.update({name: ahead(methods[name]) for name in ("now", "utcnow")})
    ctypes.pythonapi.PyType_Modified(ctypes.py_object(module.datetime))
