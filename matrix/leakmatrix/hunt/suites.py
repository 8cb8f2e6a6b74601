"""Where a hunt's tests come from. Each is a folder or an installed module, so `check` can run any of them by its id."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from msgspec.structs import replace

from leakmatrix.catalogue.probes import MODULE_NAME, load_probe
from leakmatrix.catalogue.specs import Probe, Release
from leakmatrix.catalogue.workload_files import project_of
from leakmatrix.errors import UsageError
from leakmatrix.files import write_atomically
from leakmatrix.hunt.sdists import unpacked_tests
from leakmatrix.locations import AGENT

SDIST, OPERATORS = "sdist", "--operators"
OPERATORS_FOLDER = "operators"
OPERATOR_TESTS = AGENT / "hunting" / OPERATORS_FOLDER
ANY_TEST = "any"


class Suite(Protocol):
    @property
    def selection(self) -> str:
        """What follows a file's name in the id that was typed, if anything."""

    def whole(self) -> tuple[Probe, str]:
        """What starts an agent that sees the suite, and how that agent finds it."""

    def place(self, file: str) -> str:
        """How the agent finds one of the files that it listed."""

    def probe(self, file: str, test: str = ANY_TEST) -> Probe: ...


@dataclass(frozen=True)
class FolderSuite:
    path: Path  # a folder or a file
    selection: str = ""

    @property
    def _project(self) -> Path:
        return project_of(self.path / "conftest.py" if self.path.is_dir() else self.path)

    def whole(self) -> tuple[Probe, str]:
        probe = Probe(name="", path=self.path, files=(), sha256="", project=self._project, test=ANY_TEST)
        return probe, str(self.path.relative_to(self._project))

    def place(self, file: str) -> str:
        return file

    def probe(self, file: str, test: str = ANY_TEST) -> Probe:
        probe = load_probe(f"{self._project / file}::{test}")
        # A folder further down may have settings of its own, but the files were listed from this one.
        return replace(probe, project=self._project) if test == ANY_TEST else probe


@dataclass(frozen=True)
class InstalledSuite:
    module: str
    selection: str = ""

    def whole(self) -> tuple[Probe, str]:
        return load_probe(f"{self.module}::{ANY_TEST}"), self.module

    def place(self, file: str) -> str:
        return file.removesuffix(".py").replace("/", ".")

    def probe(self, file: str, test: str = ANY_TEST) -> Probe:
        return load_probe(f"{self.place(file)}::{test}")


def is_path(text: str) -> bool:
    return os.path.exists(os.path.expanduser(text.partition("::")[0]))


def needs_a_release(text: str) -> bool:
    return text == OPERATORS or (text.partition(":")[0] == SDIST and not os.path.exists(text))


def usual_requirements(text: str, framework: str) -> tuple[str, ...]:
    """Beside pytest. The tests of numpy, scipy and pandas do not load without hypothesis."""
    if text == OPERATORS:
        return ("expecttest",) if framework == "torch" else ()
    return () if is_path(text) else ("hypothesis",)


def find_suite(text: str, release: Release, folder: Path) -> Suite:
    """What must be fetched or copied goes into `folder`."""
    if text == OPERATORS:
        return FolderSuite(_operator_tests(release, folder / OPERATORS_FOLDER))
    typed, colons, test = text.partition("::")
    path = Path(os.path.expanduser(typed))
    if needs_a_release(text):
        root = unpacked_tests(release, folder).resolve()
        path = (root / typed.partition(":")[2]).resolve()
        if not (path.exists() and path.is_relative_to(root)):
            raise UsageError(f"{typed}: the tests of {release.package} {release.version} have no such file or folder")
    if typed and path.exists():
        return FolderSuite(path.resolve(), colons + test)
    if MODULE_NAME.fullmatch(typed):
        return InstalledSuite(typed, colons + test)
    advice = f"Give a path, an installed module such as numpy.linalg, or {SDIST}."
    raise UsageError(f"--tests {text}: no such file or folder", advice)


def _operator_tests(release: Release, folder: Path) -> Path:
    """A copy, so that a finding has a short id, and a file to attach to a report."""
    source = OPERATOR_TESTS / f"test_{release.framework}.py"
    if not source.is_file():
        known = ", ".join(sorted(path.stem.removeprefix("test_") for path in OPERATOR_TESTS.glob("test_*.py")))
        raise UsageError(f"there is no list of operators for {release.package}", f"There are lists for {known}.")
    write_atomically(folder / "pytest.ini", b"[pytest]\n")
    write_atomically(folder / source.name, source.read_bytes())
    return (folder / source.name).resolve()
