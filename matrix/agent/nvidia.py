"""The driver's figure for the first CUDA device, through the driver's own libraries."""

import ctypes
from ctypes import byref

from .channel import Refusal

MYPY = False
if MYPY:
    from typing import Any, Callable

MAX_PROCESSES = 256
MARKER_BYTES = 34 << 20  # a whole number of the driver's 2 MiB pages, and a size that no pool rounds to


class MemoryInfo(ctypes.Structure):
    _fields_ = [("total", ctypes.c_ulonglong), ("free", ctypes.c_ulonglong), ("used", ctypes.c_ulonglong)]


class ProcessInfo(ctypes.Structure):
    _fields_ = [
        ("pid", ctypes.c_uint),
        ("used", ctypes.c_ulonglong),
        ("gpu_instance", ctypes.c_uint),
        ("compute_instance", ctypes.c_uint),
    ]


class CudaDevice(object):
    def __init__(self):
        # type: () -> None
        try:
            self.cuda, self.nvml = ctypes.CDLL("libcuda.so.1"), ctypes.CDLL("libnvidia-ml.so.1")
        except OSError as error:
            raise Refusal("unavailable", "no NVIDIA driver here: %s" % error)
        self.device, self.handle = ctypes.c_int(), ctypes.c_void_p()
        bus = ctypes.create_string_buffer(32)
        code = (
            self.cuda.cuInit(0)
            or self.cuda.cuDeviceGet(byref(self.device), 0)
            or self.cuda.cuDeviceGetPCIBusId(bus, len(bus), self.device)
            or self.nvml.nvmlInit_v2()
            or self.nvml.nvmlDeviceGetHandleByPciBusId_v2(bus, byref(self.handle))
        )
        if code:
            raise Refusal("unavailable", "the NVIDIA driver offers no device here (code %d)" % code)
        self.scope = ""
        self.pid = None  # type: int | None

    def in_use(self):
        # type: () -> bool
        """Whether the probe has made a CUDA context."""
        flags, active, current = ctypes.c_uint(), ctypes.c_int(), ctypes.c_void_p()
        self.cuda.cuDevicePrimaryCtxGetState(self.device, byref(flags), byref(active))
        self.cuda.cuCtxGetCurrent(byref(current))
        return bool(active.value or current.value)

    def synchronize(self):
        # type: () -> None
        self.in_context(self.cuda.cuCtxSynchronize)

    def used(self):
        # type: () -> int
        if not self.scope:
            self.pid = self.in_context(self.own_pid)
            self.scope = "device" if self.pid is None else "process"
        if self.pid is not None:
            return self.processes()[self.pid]
        info = MemoryInfo()
        code = self.nvml.nvmlDeviceGetMemoryInfo(self.handle, byref(info))
        if code:
            raise Refusal("unavailable", "NVML does not give this device's memory (code %d)" % code)
        return int(info.used)

    def own_pid(self):
        # type: () -> int | None
        """In a container NVML's ids need not be ours, so allocate a marker and see whose figure moves by it."""
        before, marker = self.processes(), ctypes.c_ulonglong()
        if self.cuda.cuMemAlloc_v2(byref(marker), ctypes.c_size_t(MARKER_BYTES)):
            return None
        moved = [pid for pid, used in self.processes().items() if used - before.get(pid, 0) == MARKER_BYTES]
        self.cuda.cuMemFree_v2(marker)
        return moved[0] if len(moved) == 1 else None

    def processes(self):
        # type: () -> dict[int, int]
        count, infos = ctypes.c_uint(MAX_PROCESSES), (ProcessInfo * MAX_PROCESSES)()
        list_processes = getattr(self.nvml, "nvmlDeviceGetComputeRunningProcesses_v3", None)
        if not list_processes or list_processes(self.handle, byref(count), infos):
            return {}
        used = {info.pid: info.used for info in infos[: count.value]}
        # Some sandboxes list every tenant under one id.
        return used if len(used) == count.value else {}

    def in_context(self, action):
        # type: (Callable[[], Any]) -> Any
        """MXNet makes its context current on its own threads only."""
        context = ctypes.c_void_p()
        self.cuda.cuCtxGetCurrent(byref(context))
        if context.value:
            return action()
        self.cuda.cuDevicePrimaryCtxRetain(byref(context), self.device)
        self.cuda.cuCtxPushCurrent_v2(context)
        try:
            return action()
        finally:
            self.cuda.cuCtxPopCurrent_v2(byref(context))
            self.cuda.cuDevicePrimaryCtxRelease(self.device)
