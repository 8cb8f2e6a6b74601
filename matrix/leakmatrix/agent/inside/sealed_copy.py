"""Runs code in a forked copy of this process that can change nothing outside itself.

A copy shares its parent's sockets, files and shared memory, and freeing an object there runs a destructor that may
flush, delete or hang up. So its shared mappings are made private, and seccomp refuses every call that reaches out.
"""

import ctypes
import json
import mmap
import os
import signal
import struct
import sys

MYPY = False
if MYPY:
    from typing import Any, Callable, Iterable

LIBC = ctypes.PyDLL(None)  # keeps the GIL, which a thread that the copy lacks could otherwise be given
WAITING = ctypes.CDLL(None)  # gevent may have replaced Python's own calls
# For each machine: its name in seccomp, `write`, and the calls for memory, locks, signal masks, clocks, pread and exit.
CALLS = {
    "x86_64": (0xC000003E, 1, (9, 10, 11, 12, 25, 28, 202, 14, 15, 228, 17, 39, 186, 60, 231)),
    "aarch64": (0xC00000B7, 64, (222, 226, 215, 214, 216, 233, 98, 135, 139, 113, 67, 172, 178, 93, 94)),
}
LOAD, IF_EQUAL, RETURN = 0x20, 0x15, 0x06
CALL_AT, MACHINE_AT, FIRST_ARGUMENT_AT = 0, 4, 16
ALLOW, REFUSE = 0x7FFF0000, 0x00050001
PR_SET_PDEATHSIG, PR_SET_DUMPABLE, PR_SET_SECCOMP, PR_SET_NO_NEW_PRIVS, FILTER_MODE, MAP_FIXED = 1, 4, 22, 38, 2, 0x10
POLLIN = 1
# A destructor may wait for a thread that the copy lacks.
PATIENCE_SECONDS = 10.0


def answers(produce):
    # type: (Callable[[int], Iterable[Any]]) -> list[Any]
    """What `produce` yields in a copy, until it ends, fails or hangs. It is given the copy's open /proc/self/statm."""
    if not sys.platform.startswith("linux") or os.uname()[4] not in CALLS or sys.maxsize < 2**32:
        return []
    reader, writer = os.pipe()
    pid = fork()
    if pid == 0:
        try:
            statm = os.open("/proc/self/statm", os.O_RDONLY)
            if seal(writer):
                for answer in produce(statm):
                    line = (json.dumps(answer) + "\n").encode("ascii")
                    LIBC.write(writer, line, ctypes.c_size_t(len(line)))
        finally:
            LIBC._exit(0)
    os.close(writer)
    try:
        return [json.loads(line) for line in receive(reader, pid).decode("ascii").split("\n")[:-1]]
    finally:
        os.close(reader)


def fork():
    # type: () -> int
    """Without Python's own hooks, which would run the workload's code before the copy is sealed."""
    if not hasattr(sys, "setswitchinterval"):
        return int(LIBC.fork())
    interval = sys.getswitchinterval()
    sys.setswitchinterval(PATIENCE_SECONDS)
    WAITING.usleep(int(1e6 * interval))  # a thread that was waiting for the GIL would ask the copy for it
    pid = int(LIBC.fork())
    sys.setswitchinterval(interval)
    return pid


def receive(reader, pid):
    # type: (int, int) -> bytes
    received, waiting = b"", ctypes.create_string_buffer(struct.pack("ihh", reader, POLLIN, 0))
    while pid > 0:
        if WAITING.poll(waiting, ctypes.c_ulong(1), int(1000 * PATIENCE_SECONDS)) == 0:
            os.kill(pid, signal.SIGKILL)
            break
        data = os.read(reader, 1 << 16)
        if not data:
            break
        received += data
    if pid > 0:
        WAITING.waitpid(pid, None, 0)
    return received


def seal(writer):
    # type: (int) -> bool
    with open("/proc/self/maps") as lines:
        shared = [line.split()[0].split("-") for line in lines if line.split()[1] == "rw-s"]
    for start, end in shared:
        address, size = ctypes.c_void_p(int(start, 16)), ctypes.c_size_t(int(end, 16) - int(start, 16))
        flags = MAP_FIXED | mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS
        if LIBC.mmap(address, size, mmap.PROT_READ | mmap.PROT_WRITE, flags, -1, ctypes.c_long(0)) == -1:
            return False
    machine, write, harmless = CALLS[os.uname()[4]]
    program = [(LOAD, 0, 0, MACHINE_AT), (IF_EQUAL, 1, 0, machine), (RETURN, 0, 0, REFUSE), (LOAD, 0, 0, CALL_AT)]
    for call in harmless:
        program += [(IF_EQUAL, 0, 1, call), (RETURN, 0, 0, ALLOW)]
    program += [(IF_EQUAL, 0, 3, write), (LOAD, 0, 0, FIRST_ARGUMENT_AT), (IF_EQUAL, 0, 1, writer)]
    program += [(RETURN, 0, 0, ALLOW), (RETURN, 0, 0, REFUSE)]
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *each) for each in program))
    prctl(PR_SET_PDEATHSIG, signal.SIGKILL)
    prctl(PR_SET_DUMPABLE, 0)  # no core file if it crashes
    header = struct.pack("HP", len(program), ctypes.addressof(code))
    return prctl(PR_SET_NO_NEW_PRIVS, 1) and prctl(PR_SET_SECCOMP, FILTER_MODE, header)


def prctl(option, value, pointer=None):
    # type: (int, int, bytes | None) -> bool
    return bool(LIBC.prctl(option, ctypes.c_ulong(value), pointer, None, None) == 0)
