"""Repeats a probe's step, and prints what the process holds. For glibc: python repeat.py FILE STEPS DEVICE VERSION"""

import argparse
import ctypes
import gc
import inspect
import os
import sys

if sys.version_info[0] > 2:
    import asyncio

    asyncio.set_event_loop(asyncio.new_event_loop())


class MallocInfo(ctypes.Structure):
    _fields_ = [("counts", ctypes.c_uint * 10)]


def memory():
    # type: () -> str
    """A small leak shows in malloc's count long before it has filled the free space in resident memory."""
    with open("/proc/self/statm") as pages:
        resident = int(pages.read().split()[1]) * os.sysconf("SC_PAGE_SIZE")
    mallinfo = ctypes.CDLL(None).mallinfo
    mallinfo.restype = MallocInfo
    counts = mallinfo().counts
    allocated = counts[4] + counts[7]  # hblkhd and uordblks
    return "%9.1f MiB resident %9.2f MiB in malloc" % (resident / 2.0**20, allocated / 2.0**20)


def call(probe, name, argument):
    # type: (object, str, object) -> object
    if not hasattr(probe, name):
        return None
    result = getattr(probe, name)(argument)
    if inspect.isgenerator(result) and name == "step":
        return list(result)
    return asyncio.get_event_loop().run_until_complete(result) if hasattr(result, "__await__") else result


def repeat(file_name, steps, device, version):
    # type: (str, int, str, str) -> None
    del sys.argv[1:]
    probe = __import__(os.path.splitext(file_name)[0])
    state = call(probe, "setup", argparse.Namespace(device=device, version=version, unavailable=sys.exit))
    for done in range(1, steps + 1):
        call(probe, "step", state)
        if done % max(1, steps // 10) == 0:
            call(probe, "sync", state)
            gc.collect()
            print("%10d steps %s %6d open files" % (done, memory(), len(os.listdir("/proc/self/fd"))))
    call(probe, "teardown", state)


if __name__ == "__main__":
    repeat(sys.argv[1], int(sys.argv[2]), sys.argv[3], sys.argv[4])
