"""Real releases with known answers. Set LEAKMATRIX_BENCH_RESULTS to a results folder to reuse its cells."""

import csv
import os
import tempfile
from collections import Counter

from benchmarks.harness import CASES, is_right, leakmatrix, note

RATE_FACTOR = 3  # how good the labelled rates are


def measure() -> dict[str, float]:
    tally: Counter[str] = Counter(rows=0, right=0, wrong=0, no_answer=0, rate_off=0)
    with tempfile.TemporaryDirectory() as scratch, (CASES / "truth.csv").open() as table:
        out = os.environ.get("LEAKMATRIX_BENCH_RESULTS", scratch)
        for row in csv.DictReader(table):
            target = f"{row['package']}=={row['version']}"
            options = ("--python", row["python"], "--probe", row["probe"], "--backend", "local", "--out", out)
            (cell,) = leakmatrix("run", target, *options)[0]["cells"]
            rate, labelled = cell["bytes_per_step"], float(row["bytes_per_step"] or 0)
            outcome = "right" if is_right(row["truth"], cell["verdict"]) else "no_answer" if rate is None else "wrong"
            rate_off = bool(rate and labelled and not 1 / RATE_FACTOR <= rate / labelled <= RATE_FACTOR)
            tally.update({"rows": 1, outcome: 1, "rate_off": rate_off})
            note(outcome, target, row["probe"], cell["verdict"], rate, f"(labelled {labelled:g})" * rate_off)
    return dict(tally)
