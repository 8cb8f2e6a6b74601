"""Real releases with known answers. Set LEAKMATRIX_BENCH_RESULTS to a results folder to reuse its cells."""

import csv
import os
import tempfile
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from statistics import median

from benchmarks.harness import CASES, is_right, leakmatrix, note, tally

RATE_FACTOR = 3  # how good the labelled rates are
PROOF_STEPS, PROOF_SECONDS = 2000, 5


def measure() -> dict[str, float]:
    return measure_table(CASES / "truth.csv", lambda row: row["probe"])


def measure_table(path: Path, probe_of: Callable[[dict[str, str]], object]) -> dict[str, float]:
    outcomes, lost, rates_off, stepping = [], [], 0, defaultdict(list)
    with tempfile.TemporaryDirectory() as scratch, path.open() as table:
        out = os.environ.get("LEAKMATRIX_BENCH_RESULTS", scratch)
        for row in csv.DictReader(table):
            target = f"{row['package']}=={row['version']}"
            options = ["--probe", probe_of(row), "--backend", "local", "--out", out]
            options += ["--python", row["python"]] * (row["package"] != "python")
            options += ["--with", row["with"]] if row.get("with") else []
            (cell,) = leakmatrix("run", target, *options)[0]["cells"]
            rate, labelled = cell["bytes_per_step"], float(row["bytes_per_step"] or 0)
            is_off = bool(rate and labelled and not 1 / RATE_FACTOR <= rate / labelled <= RATE_FACTOR)
            outcomes.append((row["truth"], cell["verdict"]))
            lost += [cell] * (cell["evidence"] == "lost")
            stepping[cell["evidence"] if cell["verdict"] == "leak" else cell["verdict"]].append(cell["seconds"] or 0)
            rates_off += is_off
            mark = "right" if is_right(*outcomes[-1]) else "NOT RIGHT"
            figures = (cell[key] for key in ("probe", "verdict", "evidence", "bytes_per_step", "steps", "seconds"))
            note(mark, target, *figures, f"(labelled {labelled:g})" * is_off)
    return tally(outcomes) | {
        **{f"median_stepping_seconds_{kind}": median(seconds) for kind, seconds in stepping.items()},
        "rates_off": rates_off,
        "lost": len(lost),
        "lost_in_time": sum(cell["steps"] <= PROOF_STEPS and cell["seconds"] <= PROOF_SECONDS for cell in lost),
    }
