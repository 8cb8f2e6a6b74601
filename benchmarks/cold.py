"""`nox -s matrix` in a fresh clone with nothing cached, and then again.

It starts with `leakmatrix clean`, which removes the images that the tool has made.
"""

import shutil
import sys
import tempfile
from pathlib import Path

from benchmarks.harness import LEAKMATRIX, ROOT, note, timed


def measure() -> dict[str, float]:
    with tempfile.TemporaryDirectory() as scratch:
        clone, cache = Path(scratch, "clone"), {"LEAKMATRIX_CACHE": f"{scratch}/cache", "UV_CACHE_DIR": f"{scratch}/uv"}
        timed(["git", "clone", ROOT, clone])
        timed([*LEAKMATRIX, "clean"])
        command = [
            shutil.which("nox") or sys.exit("nox is not on the path"),
            "-s",
            "matrix",
            "--",
            "--backend",
            "docker",
        ]
        try:
            (first, cold), (again, warm) = (timed(command, cache, clone) for _ in range(2))
        finally:
            timed([*LEAKMATRIX, "clean"], cache)
    note(first.stdout or first.stderr)
    return {"exit_status": first.returncode or again.returncode, "cold_seconds": cold, "rerun_seconds": warm}
