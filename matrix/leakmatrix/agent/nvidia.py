"""The driver's figure for the first CUDA device, through the driver's own libraries."""

import binascii
import ctypes
import re
import time
from ctypes import byref

from .channel import Refusal

MYPY = False
if MYPY:
    from typing import Any, Callable

MAX_PROCESSES = 256
LISTING_TRIES, LISTING_PAUSE = 5, 0.05
MARKER_BYTES = 34 << 20  # a whole number of the driver's 2 MiB pages, and a size that no pool rounds to
# Device memory takes address space too, but none that can be read.
DRIVER_MAPPING = re.compile(b"(?m)^([0-9a-f]+)-([0-9a-f]+) r..s .*/dev/nvidia(?:ctl|-uvm)$")


class MemoryInfo(ctypes.Structure):
    _fields_ = [("total", ctypes.c_ulonglong), ("free", ctypes.c_ulonglong), ("used", ctypes.c_ulonglong)]


class FirstProcessInfo(ctypes.Structure):
    _fields_ = [("pid", ctypes.c_uint), ("used", ctypes.c_ulonglong)]


class ProcessInfo(FirstProcessInfo):
    _fields_ = [("gpu_instance", ctypes.c_uint), ("compute_instance", ctypes.c_uint)]


# Not _v3: drivers before 510 lack it, and early ones of the 535 series changed the size of its entries.
LISTINGS = (
    ("nvmlDeviceGetComputeRunningProcesses_v2", ProcessInfo),
    ("nvmlDeviceGetComputeRunningProcesses", FirstProcessInfo),
)


def device_names(cuda):
    # type: (ctypes.CDLL) -> tuple[str, str] | None
    """NVML's names for CUDA's first device and for its card. They differ under MIG. Numbers would not do: CUDA puts
    the fastest card first, and NVML goes by the PCI bus."""
    device, found = ctypes.c_int(), []
    if cuda.cuInit(0) or cuda.cuDeviceGet(byref(device), 0):
        return None
    for function in ("cuDeviceGetUuid", "cuDeviceGetUuid_v2"):  # only the second knows of MIG
        raw = ctypes.create_string_buffer(16)
        if hasattr(cuda, function) and not getattr(cuda, function)(raw, device):
            digits = binascii.hexlify(raw.raw).decode()
            found.append("-".join((digits[:8], digits[8:12], digits[12:16], digits[16:20], digits[20:])))
    if not found:
        return None
    return ("GPU-" if found[-1] == found[0] else "MIG-") + found[-1], "GPU-" + found[0]


class CudaDevice(object):
    def __init__(self):
        # type: () -> None
        try:
            self.cuda, self.nvml = ctypes.CDLL("libcuda.so.1"), ctypes.CDLL("libnvidia-ml.so.1")
        except OSError as error:
            raise Refusal("unavailable", "no NVIDIA driver here: %s" % error)
        self.device, self.handle = ctypes.c_int(), ctypes.c_void_p()
        code = (
            self.cuda.cuInit(0)
            or self.cuda.cuDeviceGet(byref(self.device), 0)
            or self.nvml.nvmlInit_v2()
            or self.find_handle()
        )
        if code:
            raise Refusal("unavailable", "the NVIDIA driver offers no device here (code %d)" % code)
        self.scope = ""
        self.pid = None  # type: int | None

    def find_handle(self):
        # type: () -> int
        """Under MIG, asking about the whole card needs privileges, so the instance's own name comes first."""
        names, bus = device_names(self.cuda), ctypes.create_string_buffer(32)
        if names and not self.nvml.nvmlDeviceGetHandleByUUID(names[0].encode(), byref(self.handle)):
            return 0
        code = self.cuda.cuDeviceGetPCIBusId(bus, len(bus), self.device)
        return int(code or self.nvml.nvmlDeviceGetHandleByPciBusId_v2(bus, byref(self.handle)))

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
            return self.used_by(self.pid)
        info = MemoryInfo()
        code = self.nvml.nvmlDeviceGetMemoryInfo(self.handle, byref(info))
        if code:
            raise Refusal("unavailable", "NVML does not give this device's memory (code %d)" % code)
        return int(info.used)

    def used_by(self, pid):
        # type: (int) -> int
        """A listing can fail while other processes come and go. The whole device's figure is no stand-in for it."""
        for _ in range(LISTING_TRIES):
            listed = self.processes()
            if pid in listed:
                return listed[pid]
            time.sleep(LISTING_PAUSE)
        raise Refusal("unavailable", "NVML stopped listing this process, so its device memory cannot be read")

    def pinned(self):
        # type: () -> int
        """Pinned and managed memory that is mapped from the driver's own files, where RSS does not count it."""
        with open("/proc/self/maps", "rb") as maps:
            return sum(int(end, 16) - int(start, 16) for start, end in DRIVER_MAPPING.findall(maps.read()))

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
        name, entry = next((each for each in LISTINGS if hasattr(self.nvml, each[0])), LISTINGS[-1])
        count, infos = ctypes.c_uint(MAX_PROCESSES), (entry * MAX_PROCESSES)()
        if getattr(self.nvml, name)(self.handle, byref(count), infos):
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
