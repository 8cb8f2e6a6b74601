"""The servers of this network namespace. An address is a TCP port such as ":80", a socket's path, or "@name"."""

import os

from .family import listing

LISTENING_STATE, ACCEPTS_CONNECTIONS, DATAGRAMS = b"0A", 0x10000, 2


def listening():
    # type: () -> dict[str, set[int]]
    """The inodes of the sockets at each address."""
    found = {}  # type: dict[str, set[int]]
    for table in filter(os.path.exists, ("/proc/net/tcp", "/proc/net/tcp6")):
        with open(table, "rb") as rows:
            next(rows)
            for fields in (row.split() for row in rows):
                if fields[3] != LISTENING_STATE:  # they come first, before thousands of closed connections
                    break
                found.setdefault(":%d" % int(fields[1].rpartition(b":")[2], 16), set()).add(int(fields[9]))
    with open("/proc/net/unix", "rb") as rows:
        for fields in (row.rstrip(b"\n").split(None, 7) for row in rows):
            is_bound = len(fields) == 8 and fields[6].isdigit()
            if is_bound and (int(fields[3], 16) & ACCEPTS_CONNECTIONS or int(fields[4], 16) == DATAGRAMS):
                found.setdefault(fsdecode(fields[7]), set()).add(int(fields[6]))
    return found


def sockets_of(pids):
    # type: (list[int]) -> set[int]
    inodes = set()
    for folder in ("/proc/%d/fd/" % pid for pid in pids):
        for name in listing(folder):
            try:
                target = os.readlink(folder + name)
            except OSError:
                continue
            if target.startswith("socket:["):
                inodes.add(int(target[len("socket:[") : -1]))
    return inodes


def fsdecode(name):
    # type: (bytes) -> str
    return getattr(os, "fsdecode", str)(name)
