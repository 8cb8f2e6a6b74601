"""The device, as one of a service's processes sees it."""

import ctypes
import os

from .outside.family import read

MYPY = False
if MYPY:
    from typing import Any

VARIABLE = "LEAKMATRIX_SERVER_DEVICE"


class ServerDevice(object):
    def __init__(self):
        # type: () -> None
        self.kind = os.environ.get(VARIABLE, "cpu")
        self.device = None  # type: Any

    def read(self):
        # type: () -> tuple[dict[str, int], str]
        """Its counters, and whose figure the driver gives."""
        if not self.device and (self.kind == "gpu" or (self.kind == "cuda" and has_cuda_context())):
            from .devices import KINDS

            self.device = KINDS[self.kind]()
        if not (self.device and self.device.in_use()):
            return {}, ""
        for _name, drain in self.device.drains():
            drain()
        return self.device.read(), self.device.driver_scope()


def has_cuda_context():
    # type: () -> bool
    """Without starting CUDA, which would break each worker that this process goes on to fork."""
    if b"/libcuda.so" not in read("/proc/self/maps"):
        return False
    flags, active = ctypes.c_uint(), ctypes.c_int()
    ctypes.CDLL("libcuda.so.1").cuDevicePrimaryCtxGetState(0, ctypes.byref(flags), ctypes.byref(active))
    return bool(active.value)
