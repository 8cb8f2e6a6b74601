"""Planning large matrices: every release of torch in the catalogue, by many probes."""

import resource
import tempfile
from pathlib import Path

from benchmarks.harness import leakmatrix


def measure() -> dict[str, float]:
    figures: dict[str, float] = {}
    for count in (10_000, 100_000):
        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(scratch)
            options = ("--backend", "local", "--dry-run", "--out", folder / "out")
            releases = sorted({cell["version"] for cell in leakmatrix("run", "torch", *options)[0]["cells"]})
            probes = [folder / f"p{number}.py" for number in range(-(-count // len(releases)))]
            for probe in probes:
                probe.write_text("def step(state): pass\n")
            targets = [f"torch=={release}" for release in releases]
            plan, seconds = leakmatrix("run", *targets, *(f"--probe={probe}" for probe in probes), *options)
        figures |= {
            f"plan_{count}_cells": len(plan["cells"]),
            f"plan_{count}_seconds": seconds,
            f"plan_{count}_megabytes": resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1000,
        }
    return figures
