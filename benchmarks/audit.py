"""The size of the wheel, and `audit` of 300 pins from it: with the published cells, and with 5,000."""

import json
import resource
import shutil
import subprocess
import sys
import tempfile
from itertools import count, islice
from pathlib import Path

from leakmatrix.results.store import read_as_stored

from benchmarks.harness import ROOT, timed

PINS = 300
MANY_CELLS = 5_000
RUNS = 5


def measure() -> dict[str, float]:
    figures: dict[str, float] = {}
    with tempfile.TemporaryDirectory() as scratch:
        source = Path(scratch, "source")
        shutil.copytree(ROOT, source, ignore=shutil.ignore_patterns(".*", "__pycache__", "site", "tests"))
        cells = [json.loads(line) for _, line in read_as_stored([source / "reports/results"], print)]
        pins = Path(scratch, "requirements.txt")
        measured = {f"{cell['package']}=={cell['version']}" for cell in cells if " " not in cell["version"]}
        one_each = {pin.partition("==")[0]: pin for pin in sorted(measured)}
        pins.write_text("\n".join([*one_each.values(), *(f"other{n}==1.0" for n in range(PINS - len(one_each)))]))
        figures |= _from_wheel("published", source, pins) | {"published_cells": len(cells)}
        copies = (cell | {"probe": f"{cell['probe']}_{turn}"} for turn in count() for cell in cells)
        more = islice(copies, max(MANY_CELLS - len(cells), 0))
        (source / "reports/results/cells/copies.jsonl").write_text("\n".join(map(json.dumps, more)))
        figures |= _from_wheel(f"{MANY_CELLS}_cells", source, pins)
    return figures


def _from_wheel(name: str, source: Path, pins: Path) -> dict[str, float]:
    """The fastest of a few runs. The wheel is unpacked beside this environment's dependencies."""
    folder = source.with_name(name)
    subprocess.run([sys.executable, "-m", "uv", "build", "-q", "--wheel", "--out-dir", folder, source], check=True)
    [wheel] = folder.glob("*.whl")
    shutil.unpack_archive(wheel, folder, "zip")
    runs = []
    for _ in range(RUNS):
        before = _cpu_seconds()
        done, seconds = timed(
            [sys.executable, "-m", "leakmatrix", "audit", pins], {"PYTHONDONTWRITEBYTECODE": ""}, folder
        )
        if not done.stdout.startswith(f"{PINS} packages"):
            raise RuntimeError(done.stderr)
        runs.append((seconds, _cpu_seconds() - before))
    return {
        f"{name}_wheel_megabytes": wheel.stat().st_size / 1e6,
        f"{name}_seconds": min(seconds for seconds, _ in runs),
        f"{name}_cpu_seconds": min(cpu for _, cpu in runs),
    }


def _cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime
