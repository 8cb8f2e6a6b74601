"""Leaks from public reports, beside their fixes and look-alikes."""

from benchmarks.harness import CASES
from benchmarks.truth import measure_table


def measure() -> dict[str, float]:
    return measure_table(CASES / "public/truth.csv", lambda row: CASES / f"public/{row['case']}.py")
