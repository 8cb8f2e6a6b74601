"""The usual leak checks, on one probe file. python -m benchmarks.rivals psleak|rss FILE exits with 1 for a leak."""

import os
import runpy
import sys
from collections.abc import Callable
from functools import partial
from types import SimpleNamespace

STEPS = 2000


def load(path: str) -> Callable[[], None]:
    probe = runpy.run_path(path)
    return partial(probe["step"], probe["setup"](SimpleNamespace(device="cpu", version="")))


def psleak_finds_leak(step: Callable[[], None]) -> bool:
    import psleak

    try:
        psleak.MemoryLeakTestCase().execute(step)
    except psleak.Error:
        return True
    return False


def rss_finds_leak(step: Callable[[], None]) -> bool:
    import psutil

    before = psutil.Process().memory_info().rss
    for _ in range(STEPS):
        step()
    return psutil.Process().memory_info().rss - before > 1 << 20


MEMRAY_TEST = f"""
import os, pytest
from benchmarks.rivals import load
step = load(os.environ["CASE"])

@pytest.mark.limit_leaks("16 KB")
def test_case():
    for _ in range({STEPS}):
        step()
"""

if __name__ == "__main__":
    finds_leak = {"psleak": psleak_finds_leak, "rss": rss_finds_leak}[sys.argv[1]]
    os._exit(int(finds_leak(load(sys.argv[2]))))
