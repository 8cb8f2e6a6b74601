"""A hunt through a real suite, numpy's, with leaks planted in ten of its tests at random."""

import random
import resource
import shutil
import sys
import tempfile
from pathlib import Path

import numpy

from benchmarks.harness import KEEPS_GROWING, leakmatrix, note, timed

SUITE = Path(numpy.__file__).parent / "polynomial/tests", Path(numpy.__file__).parent / "lib/tests/test_arraypad.py"
SEED, PLANTED, QUICK_SECONDS = 16, 10, 0.02
# Each keeps a block that takes this many bytes of the heap: lost by C, never released, or held by a library.
PLANTS = [("malloc", 32), ("reference", 32), ("held", 32), ("malloc", 48), ("reference", 64), ("held", 96)]
PLANTS += [("malloc", 32), ("malloc", 256), ("reference", 1024), ("malloc", 4096)]
PLANTER = """
import ctypes

libc, HELD = ctypes.CDLL(None), []

def leak(kind, size):
    if kind == "malloc":
        libc.malloc(size - 8)
        return
    block = object() if size == 32 else bytes(size - 8 - bytes.__basicsize__)
    HELD.append(block) if kind == "held" else ctypes.pythonapi.Py_IncRef(ctypes.py_object(block))
"""
CONFTEST = """
import pytest, planter

@pytest.fixture(autouse=True)
def plant(request):
    if request.node.nodeid in PLANTS:
        planter.leak(*PLANTS[request.node.nodeid])
"""
ONE_THREAD = {"OPENBLAS_NUM_THREADS": "1", "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}


def measure() -> dict[str, float]:
    with tempfile.TemporaryDirectory() as folder:
        suite = Path(folder, "suite")
        shutil.copytree(SUITE[0], suite, ignore=shutil.ignore_patterns("__*"))
        shutil.copy(SUITE[1], suite)
        (suite / "pytest.ini").write_text("[pytest]\n")
        hunt = ("hunt", "--tests", suite, "--slow", QUICK_SECONDS, "--slow-budget", 0, "--out", Path(folder, "results"))
        started = cpu_seconds()
        untouched, seconds = leakmatrix(*hunt, env=ONE_THREAD)
        spent = cpu_seconds() - started
        passed_over = {each["probe"] for each in untouched["skipped"] + untouched["cells"]}
        chosen = random.Random(SEED).sample([each for each in ids_in(suite) if each not in passed_over], PLANTED)
        plants = dict(zip(chosen, PLANTS, strict=True))
        (suite / "planter.py").write_text(PLANTER)
        (suite / "conftest.py").write_text(f"PLANTS = {plants!r}\n{CONFTEST}")
        planted = leakmatrix(*hunt, "--slow", 5 * QUICK_SECONDS, env=ONE_THREAD)[0]
    for cell in untouched["cells"] + planted["cells"]:
        note(cell["probe"], plants.get(cell["probe"], "not planted"), cell["verdict"], cell["reason"])
    leaks = {cell["probe"] for cell in planted["cells"] + untouched["cells"] if cell["verdict"] in KEEPS_GROWING}
    return {
        "screened": untouched["screened"],
        "skipped": len(untouched["skipped"]),
        "suspects_before_planting": len(untouched["cells"]),
        # Of the whole command, with its start and its judging.
        "tests_per_minute": 60 * untouched["screened"] / seconds,
        "tests_per_cpu_minute": 60 * untouched["screened"] / spent,
        "planted": PLANTED,
        "planted_found": len(leaks & set(plants)),
        "other_leaks": len(leaks - set(plants)),  # each is a false alarm, unless numpy really has it
    }


def ids_in(suite: Path) -> list[str]:
    """One for each test function, so that the one with thousands of parameters does not get every leak."""
    listed = timed([sys.executable, "-m", "pytest", "--collect-only", "-q"], ONE_THREAD, cwd=suite)[0].stdout
    return list({line.partition("[")[0]: line for line in listed.splitlines() if "::" in line}.values())


def cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime
