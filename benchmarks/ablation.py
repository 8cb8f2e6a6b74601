"""Which thresholds matter. Each is made much smaller and much larger, and the rule is replayed on recorded cells.

A threshold is idle if no verdict, figure or choice of experiment changes. The cells are the published ones and those
in LEAKMATRIX_BENCH_RESULTS, so run the other benchmarks first with that set.
"""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from unittest.mock import patch

from leakmatrix.results.store import read_all
from leakmatrix.samples import Samples
from leakmatrix.verdict import thresholds
from leakmatrix.verdict.rule import judge, what_next
from msgspec.structs import replace

from benchmarks.harness import ROOT, note

FACTORS = (8, 1 / 8, 1e6, 1e-6)  # the last two switch its check off
MOMENTS = 6  # of each run, at which the rule is asked what comes next


def measure() -> dict[str, float]:
    folders = [*map(Path, filter(None, [os.environ.get("LEAKMATRIX_BENCH_RESULTS")])), ROOT / "reports/results"]
    runs = [cell.samples for cell in read_all(folders, note) if cell.samples.traces and not cell.samples.failure]
    usual = [_decisions(samples) for samples in runs]
    names = [name for name in vars(thresholds) if name.isupper() and name not in ("KIB", "MIB", "DEFAULT_BUDGET")]
    idle = [name for name in names if not _matters(name, runs, usual)]
    note("idle:", *idle)
    return {"cells": len(runs), "thresholds": len(names), "idle": len(idle)}


def _matters(name: str, runs: list[Samples], usual: list[list[object]]) -> bool:
    for factor in FACTORS:
        with patch.object(thresholds, name, _scaled(getattr(thresholds, name), factor)):
            if any(_decisions(samples) != before for samples, before in zip(runs, usual, strict=True)):
                return True
    return False


def _scaled(value: Any, factor: float) -> Any:
    if isinstance(value, dict):
        return {key: _scaled(each, factor) for key, each in value.items()}
    if isinstance(value, tuple):
        return tuple(_scaled(each, factor) for each in value)
    if isinstance(value, int):
        return max(1, round(value * factor))
    return min(1.0, value * factor) if value < 1 else value * factor


def _decisions(samples: Samples) -> list[object]:
    try:
        return [judge(samples), *map(what_next, _earlier(samples))]
    except (ArithmeticError, LookupError, ValueError):  # the rule cannot work with such a value
        return []


def _earlier(samples: Samples) -> Iterator[Samples]:
    """The samples as they were at some rows, and before each of the last experiments."""
    if samples.method < 2 or samples.outside:
        return
    trace = samples.traces[0]
    rows = len(trace.steps)
    for end in sorted({2 + (rows - 2) * moment // MOMENTS for moment in range(MOMENTS + 1)} | {max(2, rows - 1)}):
        earlier = replace(
            trace,
            steps=trace.steps[:end],
            seconds=trace.seconds[:end],
            collected=trace.collected[:end],
            counters={counter: values[:end] for counter, values in trace.counters.items()},
            scans=[scan for scan in trace.scans if scan.step < trace.steps[end - 1]],
            wall_seconds=trace.wall_seconds * trace.seconds[end - 1] / max(1e-9, trace.seconds[-1]),
            censuses=[],
            limits=[],
            bursts=[],
            trimmed=None,
        )
        yield replace(samples, traces=[earlier], restrained=[])
    for field in ("bursts", "limits", "censuses"):
        if done := getattr(trace, field):
            yield replace(samples, traces=[replace(trace, **{field: done[:-1]})], restrained=[])
    yield samples
