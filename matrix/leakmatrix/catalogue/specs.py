"""What the catalogue hands to the later stages."""

from pathlib import Path
from typing import ClassVar, Literal

from msgspec import Struct, to_builtins

from leakmatrix.catalogue.python_names import is_free_threaded, names_a_patch, python_version
from leakmatrix.own_run import Step

Device = Literal["cpu", "cuda", "gpu"]
Mounts = tuple[tuple[Path, Path], ...]  # a path on this machine, and where a container sees it
Index = Literal["pypi", "conda"]
BUILD_NAMES: dict[Index, str] = {"pypi": "PyPI", "conda": "conda-forge"}


class Selection(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """Some of the catalogue's releases."""

    target: str  # "torch>=2.8,<2.11"
    python: str = ""  # empty: each release's own


class ServiceRequest(Struct, frozen=True, kw_only=True):
    method: str
    path: str
    headers: tuple[tuple[str, str], ...]
    status: int | None  # None: any success
    body: str | None
    body_file: str


class Service(Struct, frozen=True, kw_only=True):
    command: tuple[str, ...]
    client: tuple[str, ...] = ()  # a command that sends the work, in place of `requests`
    requests: tuple[ServiceRequest, ...]
    ready: str
    concurrency: int


class Handling(Struct, frozen=True, kw_only=True):
    """What the user permits a workload, and accepts of it."""

    sandbox: bool = True
    network: bool = False
    include_source: bool = False
    allow: tuple[str, ...] = ()  # holders that are listed, and do not decide


class Probe(Struct, frozen=True, kw_only=True):
    """A workload of any kind: a file with `step`, a script, a pytest test or a service."""

    name: str
    path: Path
    files: tuple[Path, ...]  # the probe first, then the files beside it that it imports
    sha256: str  # of the names and bytes of `files`
    summary: str = ""  # the first line of its docstring
    operation: str = ""  # completes "loses 38 B per ...", such as "empty NDArray"
    upstream: tuple[str, ...] = ()  # links to the reports that it answers
    complaint: str = ""  # only stored: images/complaints.toml names its own probes
    on_purpose: bool = False  # the probe itself leaks, so that says nothing of a release
    requirements: tuple[str, ...] = ()
    devices: tuple[Device, ...] = ()  # empty: any
    budget: float | None = None
    catalogued: bool = False
    requires_python: str = ""  # a PEP 440 specifier
    applies_to: tuple[str, ...] = ()  # targets outside which it is `unavailable`; empty: any
    full: tuple[Selection, ...] = ()  # where --full runs it; empty: on all that it applies to
    project: Path | None = None  # for a test or a package, the folder that it is run from
    test: str = ""  # its id, after the file's name
    module: str = ""  # for a test that comes with an installed package; `path` is then only a stand-in
    service: Service | None = None
    is_program: bool = False  # a script, notebook or module, which is first run as it is written
    package: str = ""  # to run as `python -m` does; if it is an installed one, `path` is only a stand-in
    step: Step | None = None  # chosen from that run
    loop: int = 0  # for a script, the line of the loop that was asked for
    arguments: tuple[str, ...] = ()
    mounts: Mounts = ()
    handling: Handling = Handling()

    @property
    def root(self) -> Path:
        """The folder that holds all of `files`."""
        return self.project or self.path.parent

    def described(self) -> dict[str, object]:
        """For the agent: what it cannot tell from the file."""
        names = ("package", "step", "loop", "arguments", "service", "test", "module", "handling")
        return {name: to_builtins(getattr(self, name)) for name in names}


class Release(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """A column of the matrix."""

    package: str  # "mxnet-mkl"
    version: str  # as its makers write it: "1.3.1", "2018 R5"
    order: str = ""  # a PEP 440 version to sort by, where `version` is not one
    framework: str = ""  # "mxnet"; empty outside the catalogue
    yanked: bool = False
    community: str = ""  # who built it, where that is not its makers
    reported: str = ""  # what upstream said of it; never a measurement
    reported_link: str = ""


class Proof(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """How the agent shows that it runs the release that was asked for."""

    distribution: str  # its name in the installed metadata
    version: str  # the version there, compared as PEP 440 without the local part
    module: str = ""  # what the probe imports; empty: whatever the distribution's own file list gives
    # In place of `version` for conda-forge's builds, which may append their number: torch 1.8.0 is "1.8.0.post2".
    base_version: str = ""  # compared with the installed version's `Version.base_version`
    may_lack_metadata: bool = False  # a build of the user's own, whose version is then taken on their word


class Recipe(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """What an environment must hold, before solving. It is a `plan.model.Source`."""

    verb: ClassVar[str] = "run"
    is_reusable: ClassVar[bool] = True

    name: str  # for people and file names, such as "mxnet-mkl-1.3.1-py3.6"
    python: str  # "3.6", "3.12.6" or "3.13t"
    conda: tuple[str, ...] = ()  # match specs on conda-forge
    pypi: tuple[str, ...] = ()  # requirements
    pypi_without: tuple[str, ...] = ()  # dependencies to leave out
    wheel_files: tuple[str, ...] = ()  # absolute paths
    maven: tuple[str, ...] = ()  # group:artifact:version
    archive: str = ""  # the file name of a vendor's archive that the user must supply
    as_of: str = ""  # ISO date: nothing newer is chosen, except what is pinned with ==
    library_dirs: tuple[str, ...] = ()  # for the loader path, relative to the prefix
    variables: tuple[tuple[str, str], ...] = ()
    base: tuple[str, ...] = ()  # the requirements of -r; they give way where they conflict with `pypi`
    constraints: tuple[str, ...] = ()  # versions for packages that something else brings in
    projects: tuple[str, ...] = ()  # the user's own, as "HASH/folder[extras]" under `plan.projects.copies`
    # The rest says how it was asked for, and changes no file.
    base_file: str = ""  # the name of the file that -r gave
    base_digest: str = ""
    unusual_source: Index | None = None  # set where the release is not from the package's usual index
    subject: Literal["release", "python", "pins"] = "release"  # what its cells' package and version name
    adjustments: tuple[str, ...] = ()  # sentences on what was added or left out

    @property
    def recipe(self) -> "Recipe":
        return self

    @property
    def variant(self) -> tuple[str, ...]:
        parts = [*self._wheel_names, *([BUILD_NAMES[self.unusual_source]] if self.unusual_source else [])]
        if self.subject != "python":
            parts += [f"Python {python_version(self.python)}"] * names_a_patch(self.python)
            parts += ["free-threaded"] * is_free_threaded(self.python)
        return (*parts, *([f"{self.base_file}#{self.base_digest}"] if self.base_file else []))

    @property
    def options(self) -> dict[str, str]:
        python = "" if self.subject == "python" else self.python
        options = {"--python": python, "--source": self.unusual_source, "-r": self.base_file}
        return {flag: value for flag, value in options.items() if value}

    def targets(self, release: Release, proof: Proof | None) -> tuple[str, ...]:
        if self.subject == "pins":
            return ()
        return self._wheel_names or (f"{release.package}=={release.version}",)

    @property
    def _wheel_names(self) -> tuple[str, ...]:
        return tuple(Path(wheel).name for wheel in self.wheel_files)
