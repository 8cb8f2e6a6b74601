"""The memory that this process has on an Intel GPU, as the kernel reports it in fdinfo."""

import os
import re

from .channel import Refusal

DESCRIPTORS, DESCRIPTIONS, DRM_CLASS = "/proc/self/fd", "/proc/self/fdinfo", "/sys/class/drm"
INTEGRATED_SLOT = "0000:00:02.0"
# i915 calls a card's own memory local0, and xe calls it vram0. Buffers in system memory are in no RSS until mapped.
REGION = re.compile(r"(?m)^drm-total-(?!cycles-)\S+:\s*(\d+)(?: (KiB|MiB))?$")
CLIENT = re.compile(r"(?m)^drm-client-id:\s*(\d+)")
UNITS = {"": 1, "KiB": 1 << 10, "MiB": 1 << 20}


def open_nodes():
    # type: () -> dict[str, str]
    """The name of the device behind each descriptor that is open on one."""
    targets = {name: os.path.realpath(os.path.join(DESCRIPTORS, name)) for name in os.listdir(DESCRIPTORS)}
    return {name: os.path.basename(path) for name, path in targets.items() if path.startswith("/dev/dri/")}


def used():
    # type: () -> int | None
    """None for an integrated GPU on a kernel that does not say. The host's counters then have to do."""
    clients = {}
    for descriptor, node in open_nodes().items():
        try:
            with open(os.path.join(DESCRIPTIONS, descriptor)) as stream:
                text = stream.read()
        except EnvironmentError:  # another thread closed it
            continue
        regions = REGION.findall(text)
        if regions:
            # Duplicates of a descriptor are one client.
            clients[node, tuple(CLIENT.findall(text))] = sum(int(size) * UNITS[unit] for size, unit in regions)
        elif is_intel_card(node):
            raise Refusal("unavailable", "this kernel does not report an Intel card's memory; Linux 6.8 does")
    return sum(clients.values()) if clients else None


def is_intel_card(node):
    # type: (str) -> bool
    device = os.path.realpath(os.path.join(DRM_CLASS, node, "device"))
    driver = os.path.basename(os.path.realpath(os.path.join(device, "driver")))
    return driver in ("i915", "xe") and os.path.basename(device) != INTEGRATED_SLOT
