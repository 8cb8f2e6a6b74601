"""Whether a process may be read, and whether there is room to."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import psutil

CGROUPS = Path("/sys/fs/cgroup")
# For version 2 and version 1: the name in /proc/PID/cgroup, the limit, the usage, and what of it can be dropped.
MEMORY_FILES = (
    ("", "memory.max", "memory.current", "inactive_file"),
    ("memory", "memory.limit_in_bytes", "memory.usage_in_bytes", "total_inactive_file"),
)
CONTAINER_MARKS = ("/.dockerenv", "/run/.containerenv", "/var/run/secrets/kubernetes.io")
YAMA = Path("/proc/sys/kernel/yama/ptrace_scope")
AS_ROOT = "Run this with sudo to name the cause."


def why_closed(process: psutil.Process) -> str:
    """For a process whose memory we may not read: the cause and the remedy."""
    scope = int(YAMA.read_text()) if YAMA.exists() else 0
    in_container = any(map(os.path.exists, CONTAINER_MARKS))
    return explain_closed(
        process.pid, is_ours=set(process.uids()) == {os.geteuid()}, yama=scope, contained=in_container
    )


def explain_closed(pid: int, *, is_ours: bool, yama: int, contained: bool) -> str:
    start = f"The memory of process {pid} cannot be read"
    if yama == 3:
        return f"{start}: kernel.yama.ptrace_scope is 3, which forbids it to everyone until the machine restarts."
    if contained:
        return (
            f"{start}: this container lacks SYS_PTRACE. Add `--cap-add SYS_PTRACE` to `docker run`, "
            "or `--profile=general` to `kubectl debug`, and run this as root."
        )
    if not is_ours:
        return f"{start}: it belongs to another user. {AS_ROOT}"
    if yama:
        other = " Or let `leakmatrix watch -- COMMAND` start it." * (yama == 1)
        return f"{start}: kernel.yama.ptrace_scope is {yama}. {AS_ROOT}{other}"
    return f"{start}: it has more privileges than we have, or has asked not to be traced. {AS_ROOT}"


def memory_limit(pid: int) -> tuple[int, int]:
    """The least of its control groups' limits and how much of that is used, or zeros."""
    return min(_limits(pid), default=(0, 0))


def room() -> int:
    """What this process can still take. Its control group may be the watched program's too."""
    return min([psutil.virtual_memory().available, *(limit - used for limit, used in _limits(os.getpid()))])


def _limits(pid: int) -> Iterator[tuple[int, int]]:
    groups = {}
    with suppress(OSError):
        groups = dict(line.split(":", 2)[1:] for line in Path(f"/proc/{pid}/cgroup").read_text().splitlines())
    for controller, limit_file, usage_file, spare in MEMORY_FILES:
        own = Path(groups.get(controller, "/").lstrip("/"))
        for folder in (CGROUPS / controller / each for each in (own, *own.parents) if controller in groups):
            with suppress(OSError, ValueError):  # a group with no limit says "max"
                limit, used = (int((folder / name).read_text()) for name in (limit_file, usage_file))
                details = dict(line.split() for line in (folder / "memory.stat").read_text().splitlines())
                if limit < psutil.virtual_memory().total:
                    yield limit, used - int(details.get(spare, 0))
