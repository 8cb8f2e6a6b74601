"""Which stacks map memory and never unmap it, by memray. heaptrack does not follow mmap."""

import ctypes
import importlib
import os
import re
import sys

from ..paths import output
from .objects import run, write

MYPY = False
if MYPY:
    from typing import Any, Iterator

    from ..stepper import Stepper


class Symbol(ctypes.Structure):
    """What dladdr fills in."""

    _fields_ = [
        ("file", ctypes.c_char_p),
        ("base", ctypes.c_size_t),
        ("name", ctypes.c_char_p),
        ("at", ctypes.c_size_t),
    ]


def record(stepper, short, window):
    # type: (Stepper, int, int) -> None
    """Writes what `window` steps add, as a list of `matrix.explain.recording.BlockChange`."""
    run(stepper, short)
    sys.path.append(os.environ["LEAKMATRIX_MEMRAY"])  # last, so that it hides nothing of the environment's
    memray = importlib.import_module("memray")
    changes = []
    # What the last step still holds is in both recordings, and cancels out.
    for sign, steps in ((-1, 1), (1, 1 + window)):
        path = output("mappings-%d.bin" % steps)
        with memray.Tracker(path, native_traces=True, file_format=memray.FileFormat.AGGREGATED_ALLOCATIONS):
            run(stepper, steps)
        frames = native_frames(memray, path)
        for kept in memray.FileReader(path).get_leaked_allocation_records():
            if kept.allocator == memray.AllocatorType.MMAP:
                stack = list(callers(frames, kept.native_stack_id))
                changes.append([stack, kept.size // kept.n_allocations, sign * kept.n_allocations])
    write("mappings.json", changes)


def native_frames(memray, path):
    # type: (Any, str) -> list[tuple[int, int]]
    """Each frame's address and caller. Only memray's dump has addresses, and a stripped library has no more."""
    log = os.dup(1)
    with open(output("dump"), "w+b") as dump:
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
