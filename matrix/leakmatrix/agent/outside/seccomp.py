"""Has the kernel hold some system calls of this thread's descendants until we have answered them."""

import collections
import ctypes
import errno
import os
import struct

MYPY = False
if MYPY:
    from typing import Iterable, Iterator

# The number of each call on x86-64, and on 64-bit Arm.
_NUMBERS = {
    "seccomp": (317, 277),
    "connect": (42, 203),
    "kill": (62, 129),
    "tkill": (200, 130),
    "tgkill": (234, 131),
    "rt_sigqueueinfo": (129, 138),
    "pidfd_send_signal": (424, 424),
    "chmod": (90, None),
    "fchmod": (91, 52),
    "fchmodat": (268, 53),
    "fchmodat2": (452, 452),
    "chown": (92, None),
    "lchown": (94, None),
    "fchown": (93, 55),
    "fchownat": (260, 54),
    "utime": (132, None),
    "utimes": (235, None),
    "utimensat": (280, 88),
    "truncate": (76, 45),
    "setxattr": (188, 5),
    "lsetxattr": (189, 6),
    "fsetxattr": (190, 7),
    "removexattr": (197, 14),
    "lremovexattr": (198, 15),
    "fremovexattr": (199, 16),
}
_MACHINES = {"x86_64": (0, 0xC000003E), "aarch64": (1, 0xC00000B7)}
_LOAD, _IF_EQUAL, _RETURN = 0x20, 0x15, 0x06
_ALLOW, _HOLD = 0x7FFF0000, 0x7FC00000
_NO_NEW_PRIVILEGES, _SET_FILTER = 38, 1
_KEEP_SPEED, _NEW_LISTENER, _IGNORE_SIGNALS = 4, 8, 32
_RECEIVE, _SEND, _ADD_DESCRIPTOR = 0xC0502100, 0xC0182101, 0x40182103
_CONTINUE = _REPLACE = 1
_HELD = struct.Struct("=QIIiIQ6Q")
_LIBC = ctypes.CDLL(None, use_errno=True)

Call = collections.namedtuple("Call", "id thread name arguments")


class Listener(object):
    """Raises `OSError` where the kernel has no such thing, or somebody else listens already."""

    def __init__(self, names):
        # type: (Iterable[str]) -> None
        # Before 5.9 a held call cannot be let through, or given a descriptor.
        release = [int(part) for part in os.uname()[2].replace("-", ".").split(".")[:2]]
        if os.uname()[4] not in _MACHINES or release < [5, 9]:
            raise OSError(errno.ENOSYS, "no seccomp listener")
        column, architecture = _MACHINES[os.uname()[4]]
        self.names = {_NUMBERS[name][column]: name for name in names if _NUMBERS[name][column]}
        count = len(self.names)
        rules = [(_LOAD, 0, 0, 4), (_IF_EQUAL, 0, count + 1, architecture), (_LOAD, 0, 0, 0)]
        rules += [(_IF_EQUAL, count - index, 0, number or 0) for index, number in enumerate(self.names)]
        rules += [(_RETURN, 0, 0, _ALLOW), (_RETURN, 0, 0, _HOLD)]
        code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *rule) for rule in rules))
        program = struct.pack("HP", len(rules), ctypes.addressof(code))
        _LIBC.prctl(*map(ctypes.c_long, (_NO_NEW_PRIVILEGES, 1, 0, 0, 0)))
        for newer_flags in (_IGNORE_SIGNALS, 0):
            words = (_NUMBERS["seccomp"][column] or 0, _SET_FILTER, _KEEP_SPEED | _NEW_LISTENER | newer_flags)
            self.descriptor = _LIBC.syscall(*[ctypes.c_long(word) for word in words] + [program])
            if self.descriptor >= 0:
                return
        raise OSError(ctypes.get_errno(), "no seccomp listener")

    def calls(self):
        # type: () -> Iterator[Call]
        while True:
            held = ctypes.create_string_buffer(_HELD.size)
            if _LIBC.ioctl(self.descriptor, ctypes.c_ulong(_RECEIVE), held) == 0:
                fields = _HELD.unpack(held.raw)
                yield Call(fields[0], fields[1], self.names[fields[3]], fields[6:])

    def answer(self, call, error):
        # type: (Call, int | None) -> None
        """None lets the call go ahead, and 0 has it seem to succeed."""
        self._send(_SEND, struct.pack("QqiI", call.id, 0, -(error or 0), _CONTINUE * (error is None)))

    def replace_descriptor(self, call, theirs, ours):
        # type: (Call, int, int) -> bool
        return self._send(_ADD_DESCRIPTOR, struct.pack("QIIII", call.id, _REPLACE, ours, theirs, 0))

    def _send(self, request, data):
        # type: (int, bytes) -> bool
        return bool(_LIBC.ioctl(self.descriptor, ctypes.c_ulong(request), data) >= 0)


def can_listen():
    # type: () -> bool
    """Tried in a child, since a filter cannot be taken off."""
    child = os.fork()
    if child == 0:
        try:
            Listener(["connect"])
        except OSError:
            os._exit(1)
        os._exit(0)
    return os.waitpid(child, 0)[1] == 0
