"""Judges a running program from outside, by the same rule as a probe."""

import os
import re
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import pairwise

import psutil

from leakmatrix.environment.model import Progress
from leakmatrix.errors import UsageError
from leakmatrix.measure.outside import OutsideRecorder
from leakmatrix.samples import Samples
from leakmatrix.verdict.model import Judgement
from leakmatrix.verdict.rule import what_next
from leakmatrix.verdict.thresholds import DEFAULT_BUDGET

SHORTEST_PAUSE_SECONDS = 0.1
ROWS_PER_RUN = 64
EXIT_SECONDS = 3
SCRIPT_SUFFIXES = (".py", ".js", ".jar", ".rb", ".sh")


def watch(process: psutil.Process, budget: float | None, progress: Progress) -> tuple[Samples, bool]:
    """The samples, and whether the program is still running."""
    recorder = OutsideRecorder(process)
    samples = Samples(
        traces=[recorder.trace],
        outside=True,
        budget=budget or DEFAULT_BUDGET,
        memory_limit=psutil.virtual_memory().total,
    )
    while recorder.sample():
        seconds = recorder.trace.seconds[-1]
        progress(f"watched for {seconds:.0f} s")
        if isinstance(what_next(samples), Judgement):
            return samples, True
        time.sleep(max(SHORTEST_PAUSE_SECONDS, min(seconds / ROWS_PER_RUN, samples.budget - seconds)))
    return samples, False


def attach(pid: int) -> psutil.Process:
    try:
        process = psutil.Process(pid)
        process.memory_info()
    except psutil.AccessDenied as error:
        raise UsageError(f"process {pid} is closed to this user", "Run this as its owner.") from error
    except (psutil.NoSuchProcess, OverflowError) as error:
        raise UsageError(f"there is no process {pid}") from error
    return process


def container_process(name: str) -> tuple[psutil.Process, int | None]:
    """Its first process, and its memory limit."""
    from leakmatrix.environment.backends.docker.running_container import inspect_running

    pid, limit = inspect_running(name)
    return attach(pid), limit


def program_name(command: Sequence[str]) -> str:
    """With the script or module that an interpreter runs. Other arguments may be secret."""
    program = os.path.basename(command[0])
    for before, word in pairwise(command):
        if before == "-m" and program.startswith("python"):
            return f"{program} -m {word}"
        if word.endswith(SCRIPT_SUFFIXES) and not word.startswith("-") and not re.search(r"[\s=]", word):
            return f"{program} {os.path.basename(word)}"
    return program


@contextmanager
def started(command: Sequence[str]) -> Iterator[psutil.Process]:
    """Its output goes to our standard error, and it is ended with all its children."""
    try:
        child = subprocess.Popen(command, stdout=sys.stderr.fileno())
    except OSError as error:
        raise UsageError(f"cannot start {command[0]}: {error.strerror}") from error
    root = psutil.Process(child.pid)
    try:
        yield root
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
