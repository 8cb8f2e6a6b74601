"""Memory that is easy to overlook, three times over, the last with the other core busy."""

from benchmarks.harness import judge_cases, other_core_busy, tally


def measure() -> dict[str, float]:
    judged = judge_cases("blind-spots") + judge_cases("blind-spots")
    with other_core_busy():
        judged += judge_cases("blind-spots")
    return tally((case.truth, cell["verdict"]) for case, cell, _ in judged)
