"""The GPU cases, in this Python. It needs a CUDA build of torch and a card."""

from benchmarks.harness import CASES, is_right, judge_cases, leakmatrix, note


def measure() -> dict[str, float]:
    cell, _ = leakmatrix("check", CASES / "gpu/kept_tensor.py", "--device", "cuda")
    if cell["verdict"] == "unavailable":
        note("not run:", cell["reason"])
        return {}
    judged = judge_cases("gpu", "--device", "cuda")
    return {
        "cases": len(judged),
        "right": sum(is_right(case.truth, cell["verdict"]) for case, cell, _ in judged),
        "longest_seconds": max(seconds for _, _, seconds in judged),
    }
