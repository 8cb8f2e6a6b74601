"""What the tool itself costs: starting, a cell, a small environment, and a second job."""

import tempfile
import uuid
from pathlib import Path
from statistics import median

from benchmarks.harness import LEAKMATRIX, leakmatrix, timed

CELLS = 6
BUSY_STEP = "def step(state):\n    sum(range(500))\n"


def measure() -> dict[str, float]:
    figures = {"help_seconds": median(timed([*LEAKMATRIX, "--help"])[1] for _ in range(9))}
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        for number in range(CELLS):
            (folder / f"busy{number}.py").write_text(BUSY_STEP)
        probes = [word for path in sorted(folder.glob("*.py")) for word in ("--probe", path)]

        def run(target: str, backend: str, *options: object) -> tuple[float, float]:
            """The seconds of the whole command, and those not spent in stepping and sampling."""
            out = folder / uuid.uuid4().hex
            found, seconds = leakmatrix("run", target, "--python", "3.10", "--backend", backend, "--out", out, *options)
            traces = [trace for cell in found["cells"] for trace in cell["samples"]["traces"]]
            return seconds, seconds - sum(trace["seconds"][-1] + trace["sampling_seconds"] for trace in traces)

        for backend in ("local", "docker"):
            run("six==1.16.0", backend, *probes[:2])
            figures[f"{backend}_seconds_per_cell"] = run("six==1.16.0", backend, *probes)[1] / CELLS
            figures[f"{backend}_new_release_seconds"] = run(_unbuilt(backend, probes[:2]), backend, *probes[:2])[1]
        one, two = (run("six==1.16.0", "local", *probes, "--jobs", jobs)[0] for jobs in (1, 2))
    return figures | {"two_jobs_speedup": one / two}


def _unbuilt(backend: str, probe: list[object]) -> str:
    plan, _ = leakmatrix("run", "certifi>=2021", "--python", "3.10", "--backend", backend, "--dry-run", *probe)
    return next(f"certifi=={cell['version']}" for cell in plan["cells"] if cell["action"] == "build")
