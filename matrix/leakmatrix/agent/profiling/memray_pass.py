"""What stays allocated, by memray. Unlike heaptrack it follows mmap, knows Python's frames, and can start late."""

import ctypes
import importlib
import os
import re
import sys

from ..inside.inspector import collect_everything
from ..paths import output
from .frames import described, write

MYPY = False
if MYPY:
    from typing import Any, Iterator

tracker = None  # type: Any


class Symbol(ctypes.Structure):
    """What dladdr fills in."""

    _fields_ = [
        ("file", ctypes.c_char_p),
        ("base", ctypes.c_size_t),
        ("name", ctypes.c_char_p),
        ("at", ctypes.c_size_t),
    ]


def recording(sign):
    # type: (int) -> str
    return output("memray%+d.%d.bin" % (sign, os.getpid()))


def start(sign, native):
    # type: (int, bool) -> None
    """A short recording is taken from a long one: what the last step still holds is in both, and cancels out."""
    global tracker
    sys.path.append(os.environ["LEAKMATRIX_MEMRAY"])  # last, so that it hides nothing of the environment's
    memray = importlib.import_module("memray")
    tracker = memray.Tracker(
        recording(sign), native_traces=native, file_format=memray.FileFormat.AGGREGATED_ALLOCATIONS
    )
    tracker.__enter__()


def stop(sign, native):
    # type: (int, bool) -> None
    collect_everything()
    tracker.__exit__(None, None, None)
    memray = sys.modules["memray"]
    frames = native_frames(memray, recording(sign)) if native else []
    found = {"lines": [], "heap": [], "mappings": []}  # type: dict[str, list[Any]]
    for kept in memray.FileReader(recording(sign)).get_leaked_allocation_records():
        is_mapping = kept.allocator == memray.AllocatorType.MMAP
        places = [(path, line) for _, path, line in kept.stack_trace()]
        found["lines"].append(described(places, sign * kept.n_allocations * (not is_mapping), sign * kept.size))
        if native:
            change = [
                list(callers(frames, kept.native_stack_id)),
                kept.size // kept.n_allocations,
                sign * kept.n_allocations,
            ]
            found["mappings" if is_mapping else "heap"].append(change)
    for kind, changes in found.items():
        write("memray-%s.%+d" % (kind, sign), changes)


def native_frames(memray, path):
    # type: (Any, str) -> list[tuple[int, int]]
    """Each frame's address and caller. Only memray's dump has addresses, and a stripped library has no more."""
    log = os.dup(1)
    with open(output("dump.%d" % os.getpid()), "w+b") as dump:
        os.dup2(dump.fileno(), 1)
        memray.dump_all_records(path)
        ctypes.CDLL(None).fflush(None)
        os.dup2(log, 1)
        dump.seek(0)
        rows = re.findall(b"NATIVE_TRACE_INDEX ip=(\\S+) index=([0-9]+)", dump.read())
    os.close(log)
    return [(0, 0)] + [(0 if address == b"(nil)" else int(address, 16), int(caller)) for address, caller in rows]


def callers(frames, index):
    # type: (list[tuple[int, int]], int) -> Iterator[tuple[str, str]]
    while index:
        address, index = frames[index]
        symbol = Symbol()
        if ctypes.CDLL(None).dladdr(ctypes.c_void_p(address), ctypes.byref(symbol)):
            library = os.path.basename(symbol.file.decode("utf-8", "replace"))
            yield demangled(symbol.name) if symbol.name else hex(address - symbol.base), library


def demangled(name):
    # type: (bytes) -> str
    demangle = ctypes.CDLL("libstdc++.so.6")["__cxa_demangle"]
    demangle.restype = ctypes.c_char_p
    text = (name.startswith(b"_Z") and demangle(name, None, None, None)) or name  # type: bytes
    return text.decode("utf-8", "replace")
