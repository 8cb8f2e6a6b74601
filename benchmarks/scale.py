"""Time and peak memory of `leakmatrix report` on 10,000 and 100,000 cells.

The cells are the published ones under new names, so they have real sizes. It needs about 4 GB of temporary space.
"""

import itertools
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

import msgspec
from leakmatrix.locations import DATA
from leakmatrix.results.cell import Cell
from leakmatrix.results.store import read_all

PROBES, RELEASES = 25, 40


def measure(results: Path = DATA / "reports/results", counts: Sequence[int] = (10_000, 100_000)) -> dict[str, float]:
    models = list(read_all([results], print))
    figures: dict[str, float] = {}
    for count in counts:
        with tempfile.TemporaryDirectory(prefix="leakmatrix-scale-") as scratch:
            _write_cells(models, count, Path(scratch, "cells"))
            figures |= {f"report_{count}_cells_{name}": value for name, value in _report(Path(scratch)).items()}
    return figures


def _write_cells(models: list[Cell], count: int, folder: Path) -> None:
    folder.mkdir()
    for number, model in zip(range(count), itertools.cycle(models)):
        cell = msgspec.structs.replace(
            model,
            package=f"package{number // (PROBES * RELEASES)}",
            version=f"1.{number // PROBES % RELEASES}.0",
            probe=f"probe_{number % PROBES}",
            order="",
            framework="",
        )
        (folder / f"{number}.json").write_bytes(msgspec.json.encode(cell))


def _report(scratch: Path) -> dict[str, float]:
    started = time.monotonic()
    command = [sys.executable, "-m", "leakmatrix", "report", str(scratch / "cells"), "--out", str(scratch / "site")]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as child:
        _, status, usage = os.wait4(child.pid, 0)
    if status:
        raise RuntimeError(f"leakmatrix report ended with wait status {status}")
    return {
        "seconds": round(time.monotonic() - started, 2),
        "cpu_seconds": round(usage.ru_utime + usage.ru_stime, 2),
        "peak_mb": round(usage.ru_maxrss * 1024 / 1e6),
    }


if __name__ == "__main__":
    print(json.dumps(measure(), indent=2))
