"""Puts the measured process under heaptrack.

Its symbols are resolved here, inside the environment, where the libraries are at the paths that it recorded.
"""

import ctypes
import glob
import os
import signal
import subprocess
import sys

from ..outside.family import own_children
from ..paths import output

MYPY = False
if MYPY:
    from typing import Iterable

# No real allocation has this size or this address. `leakmatrix.explain.recording` looks for the size.
MARK_BYTES, MARK_ADDRESS = 1 << 62, 16
PROCESS = ctypes.CDLL(None)
resolver = None  # type: subprocess.Popen[bytes] | None


def preload_variables(prefix):
    # type: (str) -> dict[str, str]
    """What loads heaptrack, which is installed at `prefix`, into the worker."""
    profiler = os.path.join(prefix, "lib/heaptrack/libheaptrack_preload.so")
    preload = [profiler, os.environ.get("LD_PRELOAD", ""), newest_cxx_library([prefix, sys.prefix, "/usr"])]
    return {
        "LD_PRELOAD": ":".join(filter(None, preload)),
        "DUMP_HEAPTRACK_OUTPUT": output("start-up"),
        "LEAKMATRIX_RESOLVER": os.path.join(prefix, "lib/heaptrack/libexec/heaptrack_interpret"),
    }


def newest_cxx_library(prefixes):
    # type: (Iterable[str]) -> str
    """A process gets one libstdc++, and heaptrack's would come first. The newest serves it and the framework alike."""
    folders = [os.path.join(prefix, folder) for prefix in prefixes for folder in ("lib", "lib64", "lib/*64-linux-gnu")]
    found = [path for folder in folders for path in glob.glob(os.path.join(folder, "libstdc++.so.6.0.[0-9][0-9]"))]
    return max(found, key=os.path.basename)


def stand_by():
    # type: () -> None
    """Setup goes unrecorded: the resolver reads all debug information anew for each library loaded, for minutes."""
    global resolver
    PROCESS.heaptrack_stop()
    with open(output("allocations"), "wb") as stream:
        program = os.environ["LEAKMATRIX_RESOLVER"]
        resolver = subprocess.Popen([program], stdin=subprocess.PIPE, stdout=stream, env={}, close_fds=True)


def start():
    # type: () -> None
    assert resolver and resolver.stdin
    PROCESS.heaptrack_init(("/proc/self/fd/%d" % resolver.stdin.fileno()).encode("ascii"), None, None, None)


def mark():
    # type: () -> None
    PROCESS.heaptrack_malloc(ctypes.c_void_p(MARK_ADDRESS), ctypes.c_size_t(MARK_BYTES))
    PROCESS.heaptrack_free(ctypes.c_void_p(MARK_ADDRESS))


def stop():
    # type: () -> None
    """Returns once the recording is whole. The probe cannot step after it."""
    assert resolver and resolver.stdin
    PROCESS.heaptrack_stop()
    with open("/proc/self/maps", "rb") as maps, open(output("maps"), "wb") as copy:
        copy.write(maps.read())
    resolver.stdin.close()
    for child in set(own_children()) - {resolver.pid}:  # a fork would keep the resolver's input open
        os.kill(child, signal.SIGKILL)
    if resolver.wait():
        raise RuntimeError("heaptrack_interpret failed")
