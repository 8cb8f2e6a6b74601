"""Finds or starts the program to watch, and makes a cell of what was seen."""

import os
import re
import shlex
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from itertools import pairwise

import psutil
from msgspec.structs import asdict

from leakmatrix.environment.interfaces import Origin
from leakmatrix.errors import UsageError
from leakmatrix.measure.watcher import Target
from leakmatrix.results.cell import Cell, ProbeRecord
from leakmatrix.results.machine import this_machine
from leakmatrix.results.redaction import without_keys
from leakmatrix.samples import Samples
from leakmatrix.text import digest
from leakmatrix.verdict.watched import judge_watch
from leakmatrix.version import VERSION

EXIT_SECONDS = 3
SCRIPT_SUFFIXES = (".py", ".js", ".jar", ".rb", ".sh")


def watched_cell(target: Target, samples: Samples) -> Cell:
    """Its version is the time of the watch."""
    samples, date = without_keys(samples), datetime.now(UTC).isoformat(timespec="seconds")
    return Cell(
        **asdict(judge_watch(samples)),
        key=digest(target.name, date),
        package=target.name,
        version=date,
        python=samples.watch.python if samples.watch else "",
        probe="watch",
        device="cpu",
        date=date,
        command=shlex.join(["leakmatrix", "watch", *target.arguments]) if target.arguments else "",
        tool=VERSION,
        machine=this_machine(),
        environment=Origin(backend="local"),
        probe_file=ProbeRecord(sha256="", file="", source="", summary="Watched from outside.", operation="millisecond"),
        samples=samples,
    )


def attach(pid: int) -> Target:
    try:
        process = psutil.Process(pid)
        process.memory_info()
        name = program_name(process.cmdline() or [process.name()])
    except psutil.AccessDenied as error:
        raise UsageError(f"process {pid} is closed to this user", "Run this as its owner.") from error
    except (psutil.NoSuchProcess, OverflowError) as error:
        raise UsageError(f"there is no process {pid}") from error
    return Target(process, name, ["--pid", str(pid)])


def container(name: str) -> Target:
    from leakmatrix.environment.backends.docker.running_container import inspect_running

    pid, limit = inspect_running(name)
    return Target(attach(pid).process, name, ["--container", name], limit, is_container=True)


def program_name(command: Sequence[str]) -> str:
    """With the script or module that an interpreter runs. Other arguments may be secret."""
    # A program that sets its own title has all of its arguments in the first.
    program = os.path.basename(command[0] if os.path.exists(command[0]) else command[0].partition(" ")[0])
    for before, word in pairwise(command):
        if before == "-m" and program.startswith("python"):
            return f"{program} -m {word}"
        if word.endswith(SCRIPT_SUFFIXES) and not word.startswith("-") and not re.search(r"[\s=]", word):
            return f"{program} {os.path.basename(word)}"
    return program


@contextmanager
def started(command: Sequence[str]) -> Iterator[Target]:
    """Its output goes to our standard error, and it is ended with all its children."""
    try:
        child = subprocess.Popen(command, stdout=sys.stderr.fileno())
    except OSError as error:
        raise UsageError(f"cannot start {command[0]}: {error.strerror}") from error
    root = psutil.Process(child.pid)
    name = program_name(command)
    try:
        arguments = ["--", *command] if name.split(" ") == list(command) else []
        yield Target(root, name, arguments, child=child)
    finally:
        family = [root]
        with suppress(psutil.Error):
            family += root.children(recursive=True)
        for end in (psutil.Process.terminate, psutil.Process.kill):
            for process in family:
                with suppress(psutil.Error):
                    end(process)
            family = psutil.wait_procs(family, timeout=EXIT_SECONDS)[1]
        child.wait()
