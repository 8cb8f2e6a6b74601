"""Cases of other sizes and periods, and of the verdicts that the synthetic ones lack."""

from benchmarks.harness import is_right, judge_cases


def measure() -> dict[str, float]:
    judged = judge_cases("further")
    return {"cases": len(judged), "right": sum(is_right(case.truth, cell["verdict"]) for case, cell, _ in judged)}
