"""Finds the upgrade behind a leak, bisects CPython, and measures releases whose environments need repair."""

import math
import tempfile
from pathlib import Path
from typing import Any

from leakmatrix.bisect.causes import Search
from leakmatrix.bisect.changes import Changes, Names

from benchmarks import upgrade_scenarios
from benchmarks.harness import CASES, leakmatrix, note
from benchmarks.local_index import local_index

FOLDER = CASES / "workloads/upgrade"
LOCAL = ("--backend", "local")
# target and probe; each leaks
REPAIRED = (("faiss-cpu==1.7.4", "faiss_selector"), ("gevent==22.10.1", "gevent_patched_spawn"))
TORCH = ("torch==1.7.1", "torch==1.8.0", "torch==1.9.0", "--probe", "anomaly_double_grad", "--probe", "training_step")


def measure() -> dict[str, float]:
    """The torch wheels are 2.3 GB to download."""
    return counts() | scenarios() | example() | cpython() | repairs() | torch_builds()


def counts() -> dict[str, float]:
    """Environments beyond ceil(log2 N) + 3, for every place of one culprit among 2 to 64 pins. Nothing is built."""
    figures: dict[str, float] = {}
    for label, is_suspected in (("suspected", True), ("unsuspected", False)):
        over = [
            _environments(count, culprit, is_suspected) - math.ceil(math.log2(count)) - 3
            for count in range(2, 65)
            for culprit in range(count)
        ]
        figures |= {f"{label}_most_over": max(over), f"{label}_share_over": sum(each > 0 for each in over) / len(over)}
    return figures


def _environments(count: int, place: int, is_suspected: bool) -> int:
    names = [f"p{number:02}" for number in range(count)]
    tried = {frozenset(), frozenset(names)}

    def leaks(mix: Names) -> bool:
        tried.add(mix)
        return names[place] in mix

    Search(
        Changes(names, ()), leaks, lambda mix: not leaks(mix), lambda name: is_suspected and name == names[place]
    ).run()
    return len(tried)


def scenarios() -> dict[str, float]:
    figures: dict[str, float] = {}
    with local_index() as index:
        upgrade_scenarios.fill(index)
        for name, scenario in upgrade_scenarios.SCENARIOS.items():
            with tempfile.TemporaryDirectory() as folder:
                found, _ = leakmatrix(*scenario.arguments(Path(folder)), *LOCAL, env={"UV_DEFAULT_INDEX": index.url})
            first_bad = {each["package"]: each["first_bad"] for each in found["culprits"]}
            figures[f"{name}_right"] = (first_bad, found["fix"]) == (scenario.first_bad, scenario.fix)
            note(name, figures[f"{name}_right"], found["status"], first_bad, found["fix"], len(found["cells"]))
    return figures


def example() -> dict[str, float]:
    files = ("--good", FOLDER / "old.txt", "--bad", FOLDER / "new.txt", "--probe", FOLDER / "probe.py")
    found, seconds = _fresh("bisect", *files)
    return {
        "example_right": found["requirements"] == ["ujson==5.3.0"],
        "example_changes": len(found["changes"]),
        "example_environments": len(found["cells"]),
        "example_seconds": seconds,
    }


def cpython() -> dict[str, float]:
    found, seconds = _fresh("bisect", "python>=3.12,<3.13", "--probe", CASES / "public/cpython_unique_paths.py")
    note(found["ranges"], found["requirements"])
    return {
        "cpython_right": [each["first_fixed"] for each in found["ranges"]] == ["3.12.7"],
        "cpython_environments": len(found["cells"]),
        "cpython_seconds": seconds,
    }


def repairs() -> dict[str, float]:
    figures: dict[str, float] = {}
    for target, probe in REPAIRED:
        (cell,) = _fresh("run", target, "--python", "3.11", "--probe", CASES / f"public/{probe}.py")[0]["cells"]
        note(target, cell["verdict"], cell["adjustments"])
        figures[f"{probe}_right"] = cell["verdict"] == "leak"
    return figures


def torch_builds() -> dict[str, float]:
    wheels, condas = (_fresh("run", *TORCH, "--source", source)[0]["cells"] for source in ("pypi", "conda"))
    for cell in wheels + condas:
        note(cell["version"], cell["build"], cell["probe"], cell["verdict"], cell["bytes_per_step"])
    agreeing = sum(one["verdict"] == other["verdict"] for one, other in zip(wheels, condas, strict=True))
    return {"torch_pairs": len(wheels), "torch_pairs_agreeing": agreeing}


def _fresh(*arguments: object) -> tuple[Any, float]:
    with tempfile.TemporaryDirectory() as out:
        return leakmatrix(*arguments, *LOCAL, "--out", out)
