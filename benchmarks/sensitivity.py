"""How soon a small leak is found, and what looking costs."""

import shutil
import subprocess
import tempfile
from pathlib import Path

from benchmarks.harness import CASES, KEEP, ROOT, leakmatrix, note

LEAKY_INFERENCE = """
import ctypes
import inference_loop
from inference_loop import setup
malloc = ctypes.CDLL(None).malloc
def step(state):
    inference_loop.step(state)
    malloc(24)  # glibc gives a 32 B block
"""
BUSY_STEP = """
import time
kept = []
def step(state):
    {}
    end = time.perf_counter() + 100e-6
    while time.perf_counter() < end: pass
"""


def measure() -> dict[str, float]:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(shutil.copytree(ROOT / "probes/openvino", Path(scratch, "probes")))
        return _inference(folder) | _sampling(folder) | _watch(folder)


def _inference(folder: Path) -> dict[str, float]:
    (folder / "leaky.py").write_text(LEAKY_INFERENCE)
    arguments = (
        "run",
        "openvino==2024.6.0",
        "--probe",
        folder / "leaky.py",
        "--backend",
        "local",
        "--out",
        folder / "out",
    )
    leakmatrix(*arguments, "--budget", 1)  # builds the environment
    found, seconds = leakmatrix(*arguments)
    note(found["cells"][0]["reason"])
    return {"inference_leak_found": found["cells"][0]["verdict"] == "leak", "inference_leak_seconds": seconds}


def _sampling(folder: Path) -> dict[str, float]:
    figures = {}
    for name, action in (("clean", "pass"), ("leaking", "kept.append([bytearray(256)])")):
        (folder / "busy.py").write_text(BUSY_STEP.format(action))
        traces = leakmatrix("check", folder / "busy.py")[0]["samples"]["traces"]
        sampling, wall = (sum(trace[part] for trace in traces) for part in ("sampling_seconds", "wall_seconds"))
        figures[f"sampling_percent_{name}"] = 100 * sampling / wall
    return figures


def _watch(folder: Path) -> dict[str, float]:
    subprocess.run(["cc", "-fno-builtin", CASES / "service.c", "-o", folder / "service"], check=True)
    figures = {}
    for mode in ("leak", "churn"):
        cell, seconds = leakmatrix("watch", *KEEP, "--", folder / "service", mode)
        note(cell["verdict"], cell["reason"])
        figures |= {f"watch_{mode}_is_leak": cell["verdict"] == "leak", f"watch_{mode}_seconds": seconds}
    return figures
