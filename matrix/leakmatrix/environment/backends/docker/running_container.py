"""A container that the user started."""

import re
from contextlib import suppress
from pathlib import Path

from docker.errors import NotFound

from leakmatrix.environment.backends.docker.engine import connect, engine_errors
from leakmatrix.errors import UsageError


def inspect_running(name: str) -> tuple[int, int | None]:
    """The id of its first process, and its memory limit."""
    engine, found = connect(), None
    if re.fullmatch(r"\w[\w.-]*", name, re.ASCII):
        with engine_errors(), suppress(NotFound):
            found = engine.inspect_container(name)
    if not found or not found["State"]["Running"]:
        raise UsageError(f"no container named {name!r} is running", "`docker ps` lists those that are.")
    pid = found["State"]["Pid"]
    if not is_on_this_machine(pid, found["Id"]):
        advice = "Run `leakmatrix watch` on the machine, or in the virtual machine, that runs the engine."
        raise UsageError(f"the processes of {name} cannot be seen from here", advice)
    return pid, found["HostConfig"].get("Memory") or None


def is_on_this_machine(pid: int, container_id: str) -> bool:
    """An engine in a virtual machine gives a number that means another process here."""
    try:
        return container_id in Path(f"/proc/{pid}/cgroup").read_text()
    except OSError:
        return False
