"""Puts the measured process under heaptrack.

Its symbols are resolved here, inside the environment, where the libraries are at the paths that it recorded.
"""

import ctypes
import glob
import os
import re
import signal
import subprocess
import sys

from .probe import AGENT_FOLDER
from .supervisor import own_children

MYPY = False
if MYPY:
    from typing import Iterable

# No real allocation has this size or this address. `matrix.explain.recording` looks for the size.
MARK_BYTES, MARK_ADDRESS = 1 << 62, 16
LIBRARY = ctypes.CDLL(None)


def restart(prefix, requests, replies):
    # type: (str, int, int) -> None
    """Turns this process into a profiled worker. `prefix` is the folder that heaptrack is installed in."""
    source, sink = os.pipe()
    with open(output("allocations"), "wb") as stream:
        program = os.path.join(prefix, "lib/heaptrack/libexec/heaptrack_interpret")
        resolver = subprocess.Popen([program], stdin=source, stdout=stream, env={}, close_fds=True)
    os.close(source)
    if sys.version_info[0] > 2:
        for descriptor in (requests, replies, sink):
            os.set_inheritable(descriptor, True)
    profiler = os.path.join(prefix, "lib/heaptrack/libheaptrack_preload.so")
    preload = [profiler, os.environ.get("LD_PRELOAD", ""), newest_cxx_library([prefix, sys.prefix, "/usr"])]
    variables = dict(
        os.environ,
        LD_PRELOAD=":".join(filter(None, preload)),
        DUMP_HEAPTRACK_OUTPUT="/proc/self/fd/%d" % sink,
        LEAKMATRIX_RESTARTED="%d %d" % (requests, replies),
        LEAKMATRIX_RESOLVER="%d %d" % (sink, resolver.pid),
    )
    os.execve(sys.executable, [sys.executable, os.path.join(AGENT_FOLDER, "main.py")], variables)


def newest_cxx_library(prefixes):
    # type: (Iterable[str]) -> str
    """A process gets one libstdc++, and heaptrack's would come first. The newest serves it and the framework alike."""
    folders = [os.path.join(prefix, folder) for prefix in prefixes for folder in ("lib", "lib64", "lib/*64-linux-gnu")]
    found = [path for folder in folders for path in glob.glob(os.path.join(folder, "libstdc++.so.6.0.*[0-9]"))]
    return max(found, key=lambda path: int(re.findall("[0-9]+", path)[-1]))


def output(name):
    # type: (str) -> str
    return os.path.join(os.environ["LEAKMATRIX_OUTPUT"], name)


def mark():
    # type: () -> None
    LIBRARY.heaptrack_malloc(ctypes.c_void_p(MARK_ADDRESS), ctypes.c_size_t(MARK_BYTES))
    LIBRARY.heaptrack_free(ctypes.c_void_p(MARK_ADDRESS))


def stop():
    # type: () -> None
    """Returns once the recording is whole. The probe cannot step after it."""
    LIBRARY.heaptrack_stop()
    with open("/proc/self/maps", "rb") as maps, open(output("maps"), "wb") as copy:
        copy.write(maps.read())
    sink, resolver = map(int, os.environ["LEAKMATRIX_RESOLVER"].split())
    os.close(sink)
    for child in set(own_children()) - {resolver}:  # they would keep the resolver's input open
        os.kill(child, signal.SIGKILL)
    if os.waitpid(resolver, 0)[1]:
        raise RuntimeError("heaptrack_interpret failed")
