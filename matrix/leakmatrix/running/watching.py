"""Watches a running program from outside, and makes a cell of what was seen."""

import os
import re
import shlex
import subprocess
import sys
import time
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import pairwise

import psutil
from msgspec.structs import asdict, replace

from leakmatrix import units
from leakmatrix.environment.model import Origin, Progress
from leakmatrix.errors import UsageError
from leakmatrix.measure import access
from leakmatrix.measure.lookout import Lookout
from leakmatrix.measure.outside import OutsideRecorder
from leakmatrix.results.machine import this_machine
from leakmatrix.results.model import Cell, ProbeRecord
from leakmatrix.results.redaction import without_keys
from leakmatrix.samples import METHOD, Counter, Samples, Trace
from leakmatrix.text import digest
from leakmatrix.verdict.thresholds import DEFAULT_BUDGET
from leakmatrix.verdict.watched import DRIFT_BYTES, is_decided, judge_watch, seconds_allowed
from leakmatrix.version import VERSION

SHORTEST_PAUSE_SECONDS, LONGEST_PAUSE_SECONDS, ROWS_PER_RUN = 0.1, 30.0, 64
EXIT_SECONDS, SHUTDOWN_SECONDS = 3, 1.0
SCRIPT_SUFFIXES = (".py", ".js", ".jar", ".rb", ".sh")
BARS, PROGRESS_WIDTH = "▁▂▃▄▅▆▇█", 16


@dataclass(frozen=True)
class Target:
    process: psutil.Process
    name: str  # a program's arguments may be secret, so only its name is kept
    arguments: Sequence[str]  # that make `watch` look at it again; empty if they would give a secret away
    limit: int | None = None
    is_container: bool = False
    child: subprocess.Popen[bytes] | None = None


def watch(
    target: Target, budget: float | None, limit: int | None, allow: tuple[str, ...], progress: Progress
) -> Samples:
    """Until the evidence decides, the budget is used, the program ends, or the user interrupts."""
    recorder = OutsideRecorder(target.process)
    lookout = Lookout(lambda: recorder.processes, recorder.clock)
    samples = Samples(
        traces=[recorder.trace],
        outside=True,
        method=METHOD,
        allow=allow,
        budget=budget or DEFAULT_BUDGET,
        is_budget_fixed=bool(budget),
        memory_limit=psutil.virtual_memory().total,
    )
    has_ended = False

    def take_in() -> None:
        code = target.child.poll() if target.child and has_ended else None
        own_limit, used = (limit, 0) if limit else access.memory_limit(target.process.pid)
        seen = replace(lookout.seen(), limit=own_limit or target.limit or 0, used=used)
        seen = replace(seen, is_container=target.is_container, uses_gpu=recorder.uses_gpu)
        samples.watch, samples.driver_scope = replace(seen, has_ended=has_ended, exit_code=code), recorder.driver_scope

    lookout.start()
    with suppress(KeyboardInterrupt):
        while not (has_ended := not recorder.sample()):
            take_in()
            if is_decided(samples):
                break
            seconds = recorder.trace.seconds[-1]
            progress(_so_far(samples))
            pause = min(seconds / ROWS_PER_RUN, seconds_allowed(samples) - seconds, LONGEST_PAUSE_SECONDS)
            time.sleep(max(SHORTEST_PAUSE_SECONDS, pause))
    lookout.stop()
    # A program that is ending gives its memory back, which would hide how it grew.
    recorder.keep_until(recorder.trace.wall_seconds - SHUTDOWN_SECONDS * has_ended)
    if has_ended or not samples.watch:
        take_in()
    return samples


def _so_far(samples: Samples) -> str:
    trace, findings = samples.traces[0], judge_watch(samples).findings
    left = units.duration(round(max(0, seconds_allowed(samples) - trace.seconds[-1])))
    state = f"{sparkline(trace, PROGRESS_WIDTH)} {units.size(trace.counters[Counter.RSS][-1])}, at most {left} left"
    return f"{state}. So far: {findings[0].reason.partition('. ')[0]}" if findings else state


def sparkline(trace: Trace, width: int) -> str:
    rows = (bisect_left(trace.steps, trace.steps[-1] * column // width) for column in range(1, width + 1))
    values = [trace.counters[Counter.RSS][row] for row in rows]
    low, span = min(values), max(max(values) - min(values), 2 * DRIFT_BYTES)
    return "".join(BARS[round((len(BARS) - 1) * (value - low) / span)] for value in values)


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
