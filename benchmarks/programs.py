"""Programs as people write them, and public reports in their reporters' shapes, each judged with no hint."""

import csv
import shlex
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import chdir
from typing import Any

from benchmarks.harness import CASES, is_right, leakmatrix, note, tally

SAME_RATE = 1.5


def rows(folder: str) -> list[dict[str, str]]:
    return list(csv.DictReader((CASES / folder / "truth.csv").read_text().splitlines()))


def run(out: str, target: str, others: list[str], *workload: str) -> Any:
    extras = [word for package in others for word in ("--with", package)]
    return leakmatrix("run", target, "--backend", "local", "--out", out, *extras, "--probe", *workload)[0]["cells"][0]


def programs(out: str) -> Iterator[tuple[dict[str, str], Any]]:
    for row in rows("programs"):
        workload, packages = shlex.split(row["workload"]), row["packages"].split()
        if row["packages"].startswith("rq=") and not shutil.which("redis-server"):
            note(row["workload"], "is left out: redis-server is not installed")
            continue
        yield row, run(out, packages[0], packages[1:], *workload) if packages else leakmatrix("check", *workload)[0]


def reports(out: str) -> Iterator[tuple[dict[str, str], Any]]:
    for row in rows("reports"):
        workload = (f"{row['case']}.py", "--python", row["python"])
        yield row, run(out, f"{row['package']}=={row['version']}", row["with"].split(), *workload)


def measure() -> dict[str, float]:
    figures: dict[str, float] = {}
    for cases in (programs, reports):
        outcomes, wrong_rates, wrong_holders = [], 0, 0
        with tempfile.TemporaryDirectory() as out, chdir(CASES / cases.__name__):
            for row, cell in cases(out):
                ratio = (cell["bytes_per_step"] or 0) / float(row["bytes_per_step"]) if row["bytes_per_step"] else 1
                wrong = "" if is_right(row["truth"], cell["verdict"]) else f"WRONG: {cell['reason']}"
                note(row.get("workload") or row["case"], cell["verdict"], cell["bytes_per_step"], cell["holder"], wrong)
                outcomes.append((row["truth"], cell["verdict"]))
                wrong_rates += not 1 / SAME_RATE <= ratio <= SAME_RATE
                wrong_holders += row.get("holder", "") not in (cell["holder"] or "")
        counts = tally(outcomes) | {"wrong_rates": wrong_rates, "wrong_holders": wrong_holders}
        figures |= {f"{cases.__name__}_{name}": count for name, count in counts.items()}
    return figures
