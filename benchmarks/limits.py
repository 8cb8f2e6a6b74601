"""Caches that are capped in code and outlast a run, and leaks that look like them."""

from benchmarks.harness import judge_cases, tally


def measure() -> dict[str, float]:
    return tally((case.truth, cell["verdict"]) for case, cell, _ in judge_cases("limits"))
