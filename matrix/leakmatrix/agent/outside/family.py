"""This process's descendants, as /proc shows them."""

import mmap
import os
import signal
import time

MYPY = False
if MYPY:
    from typing import Iterator

HAS_PROC = os.path.exists("/proc/self/statm")
UNMEASURED = "LEAKMATRIX_UNMEASURED"  # the variable that marks a service's client


class Family(object):
    def __init__(self):
        # type: () -> None
        self.newest_pid = b""
        self.known = []  # type: list[int]

    def members(self):
        # type: () -> list[int]
        """Listing every process takes a millisecond, so it is done only when one may have started."""
        newest_pid = read("/proc/loadavg").split()[-1]
        if newest_pid == self.newest_pid:
            self.known = [pid for pid in self.known if os.path.exists("/proc/%d" % pid)]
        else:
            self.newest_pid, children = newest_pid, children_by_parent()
            self.known = list(children.get(os.getpid(), []))
            for pid in self.known:
                self.known.extend(children.pop(pid, []))
            self.known = [pid for pid in self.known if UNMEASURED.encode() not in read("/proc/%d/environ" % pid)]
        return self.known


def read(path):
    # type: (str) -> bytes
    """Empty if the process has ended, or is closed to us."""
    try:
        with open(path, "rb") as stream:
            return stream.read()
    except EnvironmentError:
        return b""


def listing(path):
    # type: (str) -> list[str]
    try:
        return os.listdir(path)
    except OSError:
        return []


def stat_fields(path):
    # type: (str) -> list[bytes]
    """From the state on. The name before it can hold anything."""
    return read(path + "/stat").rpartition(b")")[2].split()


def parent_of(pid):
    # type: (int) -> int
    """0 if it has none, or has ended."""
    fields = stat_fields("/proc/%d" % pid)
    return int(fields[1]) if fields else 0


def is_descendant(pid):
    # type: (int) -> bool
    parent = parent_of(pid)
    while parent not in (0, os.getpid()):
        parent = parent_of(parent)
    return parent != 0


def children_by_parent():
    # type: () -> dict[int, list[int]]
    children = {}  # type: dict[int, list[int]]
    for name in filter(str.isdigit, listing("/proc")):
        for parent in stat_fields("/proc/" + name)[1:2]:
            children.setdefault(int(parent), []).append(int(name))
    return children


def own_children():
    # type: () -> list[int]
    return children_by_parent().get(os.getpid(), [])


def kibibyte_fields(text):
    # type: (bytes) -> dict[bytes, int]
    """The sizes in a file such as /proc/PID/status, in bytes."""
    rows = (line.split() for line in text.splitlines() if line.endswith(b" kB"))
    return {row[0].rstrip(b":"): int(row[1]) << 10 for row in rows}


def anonymous_memory(folder):
    # type: (str) -> int
    """Pages that a process has written to, and that belong to no file."""
    sizes = kibibyte_fields(read(folder + "/smaps_rollup"))
    if sizes:
        return sizes[b"Anonymous"] + sizes[b"Swap"]
    pages = read(folder + "/statm").split()  # less exact, for kernels before 4.14
    return (int(pages[1]) - int(pages[2])) * mmap.PAGESIZE if pages else 0


def counters(pid):
    # type: (int) -> dict[str, int]
    folder = "/proc/%d" % pid
    sizes = kibibyte_fields(read(folder + "/status"))
    return {
        "private": anonymous_memory(folder),
        "rss": sizes.get(b"VmRSS", 0),
        "file_pages": sizes.get(b"RssFile", 0) + sizes.get(b"RssShmem", 0),
        "descriptors": len(listing(folder + "/fd")),
        "threads": len(listing(folder + "/task")),
    }


def reap():
    # type: () -> Iterator[tuple[int, int]]
    while True:
        try:
            pid, status = os.waitpid(-1, os.WNOHANG)
        except OSError:
            return
        if pid == 0:
            return
        yield pid, status


def end_descendants():
    # type: () -> None
    """Each round kills our children, which makes theirs ours."""
    children = own_children()
    while children:
        for pid in children:
            os.kill(pid, signal.SIGKILL)
        time.sleep(0.001)
        list(reap())
        children = own_children()
