"""What the workload's other threads are doing while the steps pause."""

import os
import sys

from ..outside.family import listing, read

MYPY = False
if MYPY:
    from typing import Any

AGENT_PACKAGE = __name__.partition(".")[0]
FUTEX_CALL = {"x86_64": b"202", "aarch64": b"98"}.get(os.uname()[4])


def workload_threads():
    # type: () -> list[Any]
    """The innermost frame of each that runs Python."""
    frames = list(sys._current_frames().values())
    return [frame for frame in frames if not str(frame.f_globals.get("__name__")).startswith(AGENT_PACKAGE)]


def has_sleeper():
    # type: () -> bool
    """Whether one waits for a time to pass. Moving the clock does not wake it."""
    return any(
        "sleep" in frame.f_code.co_names
        or (frame.f_code.co_name == "wait" and frame.f_locals.get("timeout") is not None)
        for frame in workload_threads()
    )


def are_parked():
    # type: () -> bool
    """Whether all but this one wait on a lock with no timeout, as an idle pool does. Those do nothing by the clock."""
    calls = (read("/proc/self/task/%s/syscall" % task).split() for task in listing("/proc/self/task"))
    return sum(call[:1] != [FUTEX_CALL] or call[4] != b"0x0" for call in calls) == 1
