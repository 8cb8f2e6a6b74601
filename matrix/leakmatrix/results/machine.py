"""The machine that a result was measured on, without its name."""

import hashlib
import os
import platform
import re
from functools import cache
from pathlib import Path

import psutil

from leakmatrix.environment.devices import gpu_name
from leakmatrix.results.cell import Machine

POOL_VARIABLE = "LEAKMATRIX_MACHINE"


@cache
def this_machine(*, with_gpu: bool = False) -> Machine:
    """Asking the driver for the card's name takes a moment, so only cells that use the card do."""
    model = re.search(r"model name\s*: (.+)", _text(Path("/proc/cpuinfo")))
    processor, cores = model[1] if model else platform.machine(), os.cpu_count() or 1
    # Machines started from one image share an id and a name, so the hardware counts too.
    identity = f"leakmatrix {_text(Path('/etc/machine-id'))} {platform.node()} {processor} {cores}"
    # A pool of runners differs in its processors, yet should reuse its results.
    if pool := os.environ.get(POOL_VARIABLE, "").strip():
        identity = f"leakmatrix pool {pool} {platform.machine()}"
    return Machine(
        id=hashlib.sha256(identity.encode()).hexdigest()[:8],
        system=f"{platform.system()} {'.'.join(platform.release().split('.')[:2])}",
        architecture=platform.machine(),
        processor=processor,
        cores=cores,
        memory=psutil.virtual_memory().total,
        gpu=gpu_name() if with_gpu else "",
    )


def _text(path: Path) -> str:
    return path.read_text() if path.exists() else ""
