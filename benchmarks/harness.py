"""What the benchmarks share."""

import json
import os
import re
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

ROOT = Path(__file__).parents[1]
CASES = ROOT / "benchmarks/cases"
LEAKMATRIX = (sys.executable, "-m", "leakmatrix")
NOT_A_LEAK = ("clean", "bounded", "deferred", "retained")
KEEPS_GROWING = ("leak", "growing")
KEEP = ("--out", os.environ["LEAKMATRIX_BENCH_RESULTS"]) if "LEAKMATRIX_BENCH_RESULTS" in os.environ else ()


@dataclass(frozen=True)
class Case:
    path: Path
    truth: str
    rate: float

    @classmethod
    def all_in(cls, folder: str) -> "list[Case]":
        """Each file's first line is its label."""
        paths = sorted((CASES / folder).glob("*.py"))
        labels = [re.findall(r"truth: ([\w-]+)(?: +rate: ([\d.]+))?", path.read_text())[0] for path in paths]
        return [cls(path, truth, float(rate or 0)) for path, (truth, rate) in zip(paths, labels, strict=True)]


def is_right(truth: str, verdict: str) -> bool:
    if truth == "leak":  # the label says that it grows without end, and not that this can be proved
        return verdict in KEEPS_GROWING
    return verdict in NOT_A_LEAK if truth in ("clean", "bounded", "no-leak") else verdict == truth


def tally(outcomes: Iterable[tuple[str, str]]) -> dict[str, float]:
    """From labels and verdicts. A missed leak and a false alarm are different faults, so they are counted apart."""
    counts: Counter[str] = Counter(runs=0, right=0, exact=0, missed_leaks=0, false_alarms=0, no_answer=0, other=0)
    for truth, verdict in outcomes:
        if is_right(truth, verdict):
            outcome = "right"
        elif verdict in ("inconclusive", "unavailable", "error"):
            outcome = "no_answer"
        else:
            outcome = "missed_leaks" if truth == "leak" else "false_alarms" if verdict in KEEPS_GROWING else "other"
        counts.update({"runs": 1, outcome: 1, "exact": truth == verdict})
    return dict(counts)


@contextmanager
def other_core_busy() -> Iterator[None]:
    with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as spinner:
        try:
            yield
        finally:
            spinner.kill()


def timed(
    command: Sequence[object], env: Mapping[str, str] | None = None, cwd: Path | None = None
) -> "tuple[subprocess.CompletedProcess[str], float]":
    started = time.monotonic()
    done = subprocess.run(
        list(map(str, command)), capture_output=True, text=True, env={**os.environ, **(env or {})}, cwd=cwd
    )
    return done, time.monotonic() - started


def leakmatrix(*arguments: object, env: Mapping[str, str] | None = None) -> tuple[Any, float]:
    """Its JSON, and the seconds that the whole command took."""
    done, seconds = timed([*LEAKMATRIX, arguments[0], "--json", *arguments[1:]], env)
    if not done.stdout:
        raise RuntimeError(done.stderr)
    return json.loads(done.stdout), seconds


def note(*words: object) -> None:
    print(" ", *words, file=sys.stderr, flush=True)


def judge_cases(folder: str, *options: str) -> list[tuple[Case, Any, float]]:
    judged = []
    for case in Case.all_in(folder):
        cell, seconds = leakmatrix("check", case.path, *options, *KEEP)
        wrong = "" if is_right(case.truth, cell["verdict"]) else f"WRONG: {cell['reason']}"
        note(case.path.stem, cell["verdict"], cell["evidence"] or "", f"{seconds:.1f} s", wrong)
        judged.append((case, cell, seconds))
    return judged
