"""The packages that a running program's modules come from, by the files that their installer left."""

from contextlib import suppress
from importlib.metadata import distributions
from pathlib import PurePosixPath

from leakmatrix.snapshot.paths import Module

Package = tuple[str, str]  # its name and version


class Installed:
    """Reads them as the process sees them, so also inside a container."""

    def __init__(self) -> None:
        self._sites: dict[str, dict[str, Package]] = {}  # by the first parts of their files' paths

    def package_of(self, module: Module, pid: int) -> Package | None:
        if not module.site:
            return None
        if module.site not in self._sites:
            self._sites[module.site] = _packages_in(f"/proc/{pid}/root{module.site}")
        known, parts = self._sites[module.site], PurePosixPath(module.file).relative_to(module.site).parts
        return known.get("/".join(parts[:2])) or known.get(parts[0]) or (module.name.partition(".")[0], "")


def _packages_in(folder: str) -> dict[str, Package]:
    """Several may share a top folder, such as `google`, so the second part counts too."""
    known = {}
    for each in distributions(path=[folder]):
        with suppress(OSError, ValueError, KeyError, TypeError):
            package = each.metadata["Name"], each.version
            for line in (each.read_text("RECORD") or each.read_text("top_level.txt") or "").splitlines():
                parts = line.partition(",")[0].split("/")
                if all(package):
                    known[parts[0]] = known["/".join(parts[:2])] = package
    return known
