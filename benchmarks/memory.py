"""The memory that `check` adds to a large workload's own: the peak sum of PSS over all of its processes."""

import subprocess
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil

from benchmarks.harness import LEAKMATRIX, note

MIB = 1 << 20
DATA = {
    "arrays": "[bytes([1]) * (1 << 20) for _ in range(1000)]",
    "records": "[{'id': index, 'name': str(index)} for index in range(3_000_000)]",
    "small_lists": "[[index, [index]] for index in range(4_500_000)]",  # the collector writes to each of these
}
PROBE = "DATA, KEPT = {}, []\ndef step(state): KEPT.append(bytes(200))\n"


def measure() -> dict[str, float]:
    figures: dict[str, float] = {}
    for name, data in DATA.items():
        with tempfile.TemporaryDirectory() as folder:
            probe = Path(folder, "probe.py")
            probe.write_text(PROBE.format(data))
            own, total = _peaks(probe)
        figures |= {f"{name}_workload_mib": own / MIB, f"{name}_added_mib": (total - own) / MIB}
    return figures


def _peaks(probe: Path) -> tuple[int, int]:
    """Of the largest process, which is the workload's, and of all together."""
    own = total = 0
    with psutil.Popen([*LEAKMATRIX, "check", probe], stdout=subprocess.PIPE, text=True) as check:
        while check.poll() is None:
            with suppress(psutil.Error):
                sizes = [each.memory_full_info().pss for each in [check, *check.children(recursive=True)]]
                own, total = max(own, *sizes), max(total, sum(sizes))
            time.sleep(0.02)
        note(check.stdout.readline().strip())
    return own, total
