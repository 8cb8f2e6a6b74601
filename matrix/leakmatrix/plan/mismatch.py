"""Pairings of a probe and a device that cannot be measured."""

from collections.abc import Iterable

from leakmatrix.catalogue.frameworks import Entry
from leakmatrix.catalogue.specs import Device, Probe
from leakmatrix.plan.cells import NoBuild


def device_mismatch(entry: Entry, probe: Probe, device: Device) -> NoBuild | None:
    """Running would measure the CPU under another device's name."""
    devices = entry.package.framework.devices
    if devices and device not in devices:
        return NoBuild(f"{entry.package.name} has no build for the device {device}", _use(devices))
    return probe_mismatch(probe, device)


def probe_mismatch(probe: Probe, device: Device) -> NoBuild | None:
    """The command line overrides the devices of a user's probe, but cannot change what the catalogue's do."""
    if probe.catalogued and probe.devices and device not in probe.devices:
        return NoBuild(f"{probe.name} does not run on the device {device}", _use(probe.devices))
    return None


def _use(devices: Iterable[Device]) -> str:
    return f"Use --device {' or '.join(devices)}."
