"""Which probes a request runs on which releases."""

from collections.abc import Iterable, Sequence

from leakmatrix.catalogue.coverage import Pairing, concerns, default_pairings, full_pairings, packages_of, probes_of
from leakmatrix.catalogue.frameworks import Entry, Package, catalogue_packages
from leakmatrix.catalogue.specs import Probe
from leakmatrix.catalogue.spelling import did_you_mean
from leakmatrix.catalogue.targets import parse_target
from leakmatrix.errors import UsageError
from leakmatrix.plan.cells import Request
from leakmatrix.plan.releases import Indexes, is_wheel, wheel_entry


def pairings(request: Request, probes: Sequence[Probe], indexes: Indexes) -> list[Pairing]:
    """Package by package, and oldest release first."""
    if request.full:
        found = _from_full(request.targets, probes)
    elif request.targets:
        entries = _entries(request, probes, indexes)
        matched = probes_by_package([entry.package for entry in entries], probes)
        found = [Pairing(entry, probe) for entry in entries for probe in matched[entry.package.name]]
    elif probes:
        found = [Pairing(entry, probe) for probe in probes for entry in _own_releases(probe, request, indexes)]
    else:
        found = list(default_pairings())
    sourced = {entry: indexes.from_source(entry) for entry in {each.entry for each in found}}
    found = [each._replace(entry=sourced[each.entry]) for each in found]
    rank = {name: place for place, name in enumerate(dict.fromkeys(each.entry.package.name for each in found))}
    return sorted(
        found, key=lambda each: (rank[each.entry.package.name], each.entry.version, str(each.entry.wheel or ""))
    )


def probes_by_package(packages: Iterable[Package], probes: Sequence[Probe]) -> dict[str, list[Probe]]:
    """A probe goes with the packages that it concerns. One left with no partner is paired anyway, to be told why."""
    by_name = {package.name: package for package in packages}
    if not probes:
        return {name: _own_probes(package) for name, package in by_name.items()}
    homeless = {probe.name for probe in probes if not any(concerns(probe, package) for package in by_name.values())}
    return {
        name: [probe for probe in probes if concerns(probe, package) or probe.name in homeless] or list(probes)
        for name, package in by_name.items()
    }


def _entries(request: Request, probes: Sequence[Probe], indexes: Indexes) -> list[Entry]:
    entries: list[Entry] = []
    for text in request.targets:
        if is_wheel(text):
            entries.append(wheel_entry(text))
            continue
        target = parse_target(text)
        if not probes:
            _own_probes(target.package)
        is_bare = not probes and not target.versions
        entries += target.listed if is_bare else indexes.releases(target, request.prereleases)
    return _distinct(entries)


def _own_probes(package: Package) -> list[Probe]:
    if probes := probes_of(package):
        return probes
    advice = f"{did_you_mean(package.name, catalogue_packages())} Give one with --probe; `leakmatrix init` writes one."
    raise UsageError(f"the catalogue has no probe for {package.name}", advice.strip())


def _own_releases(probe: Probe, request: Request, indexes: Indexes) -> list[Entry]:
    if not probe.applies_to:
        example = f"`leakmatrix run 'ujson>=5.2' --probe {probe.path.name}`"
        advice = f"Name a target, as in {example}, give --python 3.12 or -r FILE, or use `check`."
        raise UsageError(f"{probe.name} has nothing to run on", advice)
    return _distinct(
        entry
        for target in map(parse_target, probe.applies_to)
        for entry in (target.listed if probe.catalogued else indexes.releases(target, request.prereleases))
    )


def _from_full(texts: Sequence[str], probes: Sequence[Probe]) -> list[Pairing]:
    """Targets and probes pick from the full matrix."""
    advice = "Leave out --full to run what the catalogue does not hold."
    outside = [probe.path.name for probe in probes if not (probe.catalogued and packages_of(probe))]
    outside += [text for text in texts if is_wheel(text) or not parse_target(text).listed]
    if outside:
        raise UsageError(f"not in the catalogue: {', '.join(outside)}", advice)
    targets, paths = list(map(parse_target, texts)), {probe.path for probe in probes}
    found = [
        pairing
        for pairing in full_pairings()
        if (not targets or any(pairing.entry in target for target in targets))
        and (not paths or pairing.probe.path in paths)
    ]
    if not found:
        raise UsageError("the full matrix has no cell for these targets and probes", advice)
    return found


def _distinct(entries: Iterable[Entry]) -> list[Entry]:
    return list({(entry.package.name, entry.version, entry.wheel): entry for entry in entries}.values())
