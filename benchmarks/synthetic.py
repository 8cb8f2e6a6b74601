"""The synthetic cases three times over, the last with the other core busy, beside the usual checks."""

import sys
import tempfile
from pathlib import Path
from statistics import median

from benchmarks.harness import ROOT, Case, judge_cases, other_core_busy, tally, timed
from benchmarks.rivals import MEMRAY_TEST

QUIET_RUNS = 2


def measure() -> dict[str, float]:
    quiet = [each for _ in range(QUIET_RUNS) for each in judge_cases("synthetic")]
    with other_core_busy():
        judged = quiet + judge_cases("synthetic")
    errors = [abs((cell["bytes_per_step"] or 0) / case.rate - 1) for case, cell, _ in judged if case.rate >= 1024]
    return {
        **tally((case.truth, cell["verdict"]) for case, cell, _ in judged),
        "worst_rate_error_percent": 100 * max(errors),
        "median_seconds": median(seconds for _, _, seconds in quiet),
    } | _rivals()


def _rivals() -> dict[str, float]:
    figures: dict[str, float] = {}
    cases = Case.all_in("synthetic")
    with tempfile.TemporaryDirectory() as scratch:
        test = Path(scratch, "test_case.py")
        test.write_text(MEMRAY_TEST)
        for rival in ("psleak", "memray", "rss"):
            runs = [_run(rival, case, test) for case in cases]
            right = sum(leaks == (case.truth == "leak") for case, (leaks, _) in zip(cases, runs, strict=True))
            figures |= {
                f"{rival}_right_of_{len(cases)}": right,
                f"{rival}_median_seconds": median(run[1] for run in runs),
            }
    return figures


def _run(rival: str, case: Case, memray_test: Path) -> tuple[bool, float]:
    variables = {"CASE": str(case.path), "PYTHONPATH": str(ROOT), "PYTHONUNBUFFERED": "1"}
    variables |= {"PYTHONMALLOC": "malloc"} if rival == "psleak" else {}
    arguments = (
        ["pytest", "-q", "--memray", memray_test] if rival == "memray" else ["benchmarks.rivals", rival, case.path]
    )
    done, seconds = timed([sys.executable, "-m", *arguments], variables, memray_test.parent)
    if done.returncode not in (0, 1) or "Traceback" in done.stderr:
        raise RuntimeError(f"{rival} broke on {case.path.name}: {done.stderr}")
    return done.returncode == 1, seconds
