"""What each kind of device adds to a measurement."""

import glob
import os

from . import frameworks
from .channel import Refusal

MYPY = False
if MYPY:
    from typing import Any, Callable


class Cpu(object):
    def in_use(self):
        # type: () -> bool
        return True

    def drains(self):
        # type: () -> list[tuple[str, Callable[[], Any]]]
        return frameworks.drains()

    def read(self):
        # type: () -> dict[str, int]
        return {}

    def allocated(self):
        # type: () -> int
        return 0

    def driver_scope(self):
        # type: () -> str
        return ""


class Cuda(Cpu):
    def __init__(self):
        # type: () -> None
        from .nvidia import CudaDevice

        self.card = CudaDevice()

    def in_use(self):
        # type: () -> bool
        return self.card.in_use()

    def drains(self):
        # type: () -> list[tuple[str, Callable[[], Any]]]
        return frameworks.drains() + ([("cuCtxSynchronize()", self.card.synchronize)] if self.in_use() else [])

    def read(self):
        # type: () -> dict[str, int]
        return dict(frameworks.device_allocator(), driver=self.card.used()) if self.in_use() else {}

    def allocated(self):
        # type: () -> int
        return frameworks.device_allocator().get("device_allocated", 0)

    def driver_scope(self):
        # type: () -> str
        return self.card.scope


class IntelGpu(Cpu):
    """An integrated GPU's memory is the host's, so the host's counters cover it."""

    def __init__(self):
        # type: () -> None
        if not glob.glob("/dev/dri/render*"):
            raise Refusal("unavailable", "no GPU here: /dev/dri has no render node")

    def in_use(self):
        # type: () -> bool
        return any(os.path.realpath(link).startswith("/dev/dri/") for link in glob.glob("/proc/self/fd/*"))


KINDS = {"cpu": Cpu, "cuda": Cuda, "gpu": IntelGpu}
