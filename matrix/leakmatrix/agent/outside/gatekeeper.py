"""Answers the workload's calls that could reach outside the run: connections, signals, and changes to files' modes.

Namespaces and containers stop most of these by themselves, but cannot say what the workload tried to reach.
"""

import errno
import os
import re
import socket
import struct

from . import servers
from .family import Family, is_descendant, read, stat_fields
from .seccomp import Listener

MYPY = False
if MYPY:
    from typing import Any

    from .seccomp import Call

SIGNALS = ("kill", "tkill", "tgkill", "rt_sigqueueinfo", "pidfd_send_signal")
# The changes that Landlock lets through, each with the places of its descriptor and its path among the arguments.
CHANGES = {}  # type: dict[str, tuple[int | None, int | None]]
CHANGES.update(dict.fromkeys(("chmod", "chown", "lchown", "utime", "utimes", "truncate"), (None, 0)))
CHANGES.update(dict.fromkeys(("setxattr", "lsetxattr", "removexattr", "lremovexattr"), (None, 0)))
CHANGES.update(dict.fromkeys(("fchmod", "fchown", "fsetxattr", "fremovexattr"), (0, None)))
CHANGES.update(dict.fromkeys(("fchmodat", "fchmodat2", "fchownat", "utimensat"), (0, 1)))
# The C library and GPU drivers try these by themselves, and do without them.
OPTIONAL = re.compile(
    r"(/var)?/run/(nscd|systemd|dbus|avahi-daemon|nvidia)|/var/lib/sss/|/dev/log$|.*(nvidia-mps|cuda-)"
)
LOCAL = re.compile(r"(::ffff:)?127\.|0\.0\.0\.0$|::1?$")
CURRENT_FOLDER, DNS_PORT, DNS_HEADER_BYTES, QUESTION_SECONDS = -100, 53, 12, 0.2
MOST_REPORTS, MOST_PATH_BYTES = 1000, 4096


class Gatekeeper(object):
    """Holds the calls of the thread that makes it, and of all that it starts. Only that thread may `serve`."""

    def __init__(self, settings, replies):
        # type: (dict[str, Any], int) -> None
        self.outside = settings["outside"]  # the machine's servers, where this network does not show them
        self.writable = settings["writable"]
        self.replies = replies
        self.family = Family()
        self.reports = 0
        names = list(SIGNALS) + ["connect"] * (not settings["network"]) + list(CHANGES) * bool(self.writable)
        self.listener = Listener(names)

    def serve(self):
        # type: () -> None
        for call in self.listener.calls():
            decide = self.connect if call.name == "connect" else self.signal if call.name in SIGNALS else self.change
            try:
                error = decide(call)
            except Exception:  # a process that we cannot read must still get an answer
                error = errno.EPERM if self.writable else None
            self.listener.answer(call, error)

    def connect(self, call):
        # type: (Call) -> int | None
        address = memory(call.thread, call.arguments[1], min(as_int(call.arguments[2]), 128))
        kind = struct.unpack_from("H", address)[0]
        if kind == socket.AF_UNIX:
            is_abstract = address[2:3] == b"\0"
            name = servers.fsdecode(address[2:].replace(b"\0", b"@") if is_abstract else address[2:].split(b"\0")[0])
            return self.refuse(name, errno.ECONNREFUSED) if self.is_strangers_socket(call.thread, name) else None
        if kind not in (socket.AF_INET, socket.AF_INET6):
            return None
        host = socket.inet_ntop(kind, address[4:8] if kind == socket.AF_INET else address[8:24])
        port = struct.unpack_from("!H", address, 2)[0]
        name = ("[%s]:%d" if ":" in host else "%s:%d") % (host, port)
        if port == DNS_PORT:
            return self.hear_question(call)
        if not LOCAL.match(host):
            return self.refuse(name, errno.ENETUNREACH) if port else None  # port 0 only asks for a route
        return self.refuse(name, errno.ECONNREFUSED) if self.is_strangers(":%d" % port) else None

    def is_strangers(self, address):
        # type: (str) -> bool
        if self.outside is not None:
            return address in self.outside and address not in servers.listening()
        return self.are_strangers(servers.listening().get(address, set()))

    def are_strangers(self, sockets):
        # type: (set[int]) -> bool
        return bool(sockets) and not sockets & servers.sockets_of([os.getpid()] + self.family.members())

    def is_strangers_socket(self, thread, name):
        # type: (int, str) -> bool
        if name.startswith("@"):
            return self.is_strangers(name)
        path = os.path.realpath(os.path.join("/proc/%d/cwd" % thread, name))
        if not os.path.exists(path):
            return name in (self.outside or ()) or path in (self.outside or ())
        if self.writable:
            return not self.is_writable(path)
        # The table has each path as it was bound, which may be relative.
        return os.path.basename(path) not in map(os.path.basename, servers.listening())

    def hear_question(self, call):
        # type: (Call) -> int
        """Stands in for the name server, to learn the name. It hangs up without an answer."""
        ours, theirs = socket.socketpair(socket.AF_UNIX, socket.SOCK_SEQPACKET)
        try:
            if self.listener.replace_descriptor(call, as_int(call.arguments[0]), theirs.fileno()):
                self.listener.answer(call, 0)
                ours.settimeout(QUESTION_SECONDS)
                question = ours.recv(512)[DNS_HEADER_BYTES:].split(b"\0")[0]
                labels = []
                while question:
                    length = ord(question[:1])
                    labels.append(question[1 : 1 + length])
                    question = question[1 + length :]
                name = servers.fsdecode(b".".join(labels))
                if name.partition(".")[0] != os.uname()[1] and not name.endswith(".arpa"):
                    self.refuse(name, 0)
        finally:
            ours.close()
            theirs.close()
        return errno.ENETUNREACH

    def refuse(self, name, error):
        # type: (str, int) -> int
        """The report may land inside another's message. No message has a zero byte, so the host can take it out."""
        if not OPTIONAL.match(name) and self.reports < MOST_REPORTS:
            self.reports += 1
            os.write(self.replies, b"\0" + re.sub(r"[^ -~]", "?", name).encode("ascii") + b"\n")
        return error

    def signal(self, call):
        # type: (Call) -> int | None
        target = as_int(call.arguments[0])
        if call.name == "pidfd_send_signal":
            target = int(read("/proc/%d/fdinfo/%d" % (call.thread, target)).partition(b"Pid:")[2].split()[0])
        only_asks = as_int(call.arguments[2 if call.name == "tgkill" else 1]) == 0
        if only_asks or target == 0:
            return None
        if target < -1:
            groups = (stat_fields("/proc/%d" % pid)[2:3] for pid in self.family.members())
            return None if [b"%d" % -target] in groups else errno.ESRCH
        # To the workload, the rest of the machine's processes are not there.
        return None if target == os.getpid() or is_descendant(target) else errno.ESRCH

    def change(self, call):
        # type: (Call) -> int | None
        descriptor_at, path_at = CHANGES[call.name]
        descriptor = CURRENT_FOLDER if descriptor_at is None else as_int(call.arguments[descriptor_at])
        base = "/proc/%d/%s" % (call.thread, "cwd" if descriptor == CURRENT_FOLDER else "fd/%d" % descriptor)
        has_path = path_at is not None and call.arguments[path_at]
        name = memory(call.thread, call.arguments[path_at], MOST_PATH_BYTES).split(b"\0")[0] if has_path else b""
        path = os.path.join(base, servers.fsdecode(name).replace("/proc/self/", "/proc/%d/" % call.thread, 1))
        path = os.path.realpath(path)
        return None if self.is_writable(path) or not os.path.exists(path) else 0

    def is_writable(self, path):
        # type: (str) -> bool
        return any((path + "/").startswith(folder + "/") for folder in self.writable)


def as_int(argument):
    # type: (int) -> int
    return int(struct.unpack("i", struct.pack("I", argument & 0xFFFFFFFF))[0])


def memory(thread, address, size):
    # type: (int, int, int) -> bytes
    with open("/proc/%d/mem" % thread, "rb", 0) as stream:
        stream.seek(address)
        return os.read(stream.fileno(), size)
