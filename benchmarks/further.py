"""Cases of other sizes and periods, of the other verdicts, and cases written to fool the scan and the census."""

from benchmarks.harness import judge_cases, tally


def measure() -> dict[str, float]:
    return tally((case.truth, cell["verdict"]) for case, cell, _ in judge_cases("further"))
