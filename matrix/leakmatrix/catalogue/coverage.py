"""Which of the catalogue's probes go with which of its releases."""

from collections.abc import Iterator
from typing import NamedTuple

from leakmatrix.catalogue.frameworks import Entry, Package, catalogue_packages, frameworks
from leakmatrix.catalogue.probes import catalogue_probes, load_probe
from leakmatrix.catalogue.specs import Probe
from leakmatrix.catalogue.targets import parse_target


class Pairing(NamedTuple):
    entry: Entry
    probe: Probe
    python: str = ""  # empty: the release's own


def packages_of(probe: Probe) -> list[Package]:
    return list(dict.fromkeys(parse_target(text).package for text in probe.applies_to))


def concerns(probe: Probe, package: Package) -> bool:
    return not probe.applies_to or package.name in (each.name for each in packages_of(probe))


def applies(probe: Probe, entry: Entry) -> bool:
    return not probe.applies_to or any(entry in parse_target(text) for text in probe.applies_to)


def probes_of(package: Package) -> list[Probe]:
    return [probe for probe in catalogue_probes() if probe.applies_to and concerns(probe, package)]


def default_pairings() -> Iterator[Pairing]:
    for framework in frameworks().values():
        for block in framework.default:
            probes = [load_probe(name) for name in block.probes]
            for text in block.targets:
                yield from (Pairing(entry, probe) for entry in parse_target(text).listed for probe in probes)


def full_pairings() -> Iterator[Pairing]:
    """A release that a probe does not apply to is kept, so that the matrix says why it has no measurement."""
    for package in catalogue_packages().values():
        probes = probes_of(package)
        for entry in package.entries:
            for probe in probes:
                if probe.full and applies(probe, entry):
                    pythons = dict.fromkeys(each.python for each in probe.full if entry in parse_target(each.target))
                    yield from (Pairing(entry, probe, python) for python in pythons)
                else:
                    yield Pairing(entry, probe)
