"""What each kind of device adds to a measurement."""

import glob

from . import drm, frameworks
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
        if not self.in_use():
            return {}
        return dict(frameworks.device_allocator(), driver=self.card.used(), pinned=self.card.pinned())

    def allocated(self):
        # type: () -> int
        return frameworks.device_allocator().get("device_allocated", 0)

    def driver_scope(self):
        # type: () -> str
        return self.card.scope


class IntelGpu(Cpu):
    def __init__(self):
        # type: () -> None
        if not glob.glob("/dev/dri/render*"):
            raise Refusal("unavailable", "no GPU here: /dev/dri has no render node")
        self.scope = ""

    def in_use(self):
        # type: () -> bool
        return bool(drm.open_nodes())

    def read(self):
        # type: () -> dict[str, int]
        used = drm.used()
        if used is None:
            return {}
        self.scope = "process"
        return {"driver": used}

    def driver_scope(self):
        # type: () -> str
        return self.scope


KINDS = {"cpu": Cpu, "cuda": Cuda, "gpu": IntelGpu}
