"""Decides from a test's windows whether it is flat, a suspect, or needs a longer window. A pure function."""

from collections.abc import Sequence
from typing import Literal

from msgspec import Struct

FIRST_RUNS, LONGEST_RUNS, LONGER_BY = 8, 2048, 4
FIRST_RUNS_IF_SLOW = 3
LEAST_WINDOWS = 3
SECONDS_FOR_A_WINDOW = 1.5
# Per run. The smallest block of glibc's is 32 B, so noise must cancel most of a leak to hide it.
FLAT_BYTES, SUSPECT_BYTES = 12, 16
SUSPECT_COUNT = 0.25
# Past this, more runs would only harm the tests that follow.
PLAIN_BYTES, PLAIN_COUNT = 16 << 20, 16


class Window(Struct, frozen=True, kw_only=True):
    """Some runs of one test in a row, and what the process gained over them."""

    runs: int = 0
    seconds: float = 0.0
    call_seconds: float = 0.0  # of the last run, without its fixtures
    heap: int = 0
    mapped: int = 0
    descriptors: int = 0
    threads: int = 0
    problem: str = ""  # why a run did not pass
    is_skipped: bool = False


def next_window(windows: Sequence[Window], is_slow: bool = False) -> int | Literal["flat", "suspect"]:
    """A window that shrank is not flat: what was freed may have hidden a leak."""
    if not windows:
        return FIRST_RUNS_IF_SLOW if is_slow else FIRST_RUNS
    last = windows[-1]
    counts = (last.descriptors, last.threads)
    if max(abs(last.heap), abs(last.mapped)) < FLAT_BYTES * last.runs and not any(counts):
        return "flat"
    if len(windows) > 1 and (max(last.heap, last.mapped) > PLAIN_BYTES or max(counts) > PLAIN_COUNT):
        return "suspect"
    affordable = int(SECONDS_FOR_A_WINDOW * last.runs / max(last.seconds, 1e-6))
    runs = max(last.runs, min(LONGER_BY * last.runs, LONGEST_RUNS, affordable))
    if len(windows) < LEAST_WINDOWS or runs >= 2 * last.runs:
        return runs
    return "suspect" if _rose(last) or all(map(_rose, windows[:-1])) else "flat"


def _rose(window: Window) -> bool:
    return (
        max(window.heap, window.mapped) >= SUSPECT_BYTES * window.runs
        or max(window.descriptors, window.threads) >= SUSPECT_COUNT * window.runs
    )
