"""Running uv and pip, and telling a missing build from a failed download."""

import os
import re
import shutil
import subprocess
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from uv import find_uv_bin

from leakmatrix.environment.cache.entries import downloads, files_under
from leakmatrix.environment.network import DownloadFailed, retried, stop_if_disk_is_full, tidy_log
from leakmatrix.environment.sandbox.launching import Job, run_to_end
from leakmatrix.errors import BuildFailed, Unavailable
from leakmatrix.plan.index_address import configured_index, extra_indexes
from leakmatrix.text import one_line

TIMEOUT_SECONDS = 3600
_STAGED = "staged"
NO_BUILD_ADVICE = "Try another --python, or build a wheel yourself and name that file as the target."

_NETWORK_TROUBLE = re.compile(
    r"Failed to fetch|error sending request|Request failed after|could not be queried|HTTP status|network timeout"
    r"|error decoding response|Max retries exceeded|Retry\(total=0|Read timed out|HTTP error \d|Could not fetch URL"
)
_LOCAL_TROUBLE = re.compile(r"Hash mismatch|DO NOT MATCH THE HASHES")
_NO_SOLUTION = re.compile(
    r"No solution found|No matching distribution|requires (a different )?Python|ResolutionImpossible"
)
_NO_WHEEL = re.compile(r"Failed to build|Failed building wheel|Command errored out")
# What a compiler made would depend on this machine, and no lock could pin it.
_NO_COMPILER = {"CC": "false", "CXX": "false", "FC": "false", "CARGO": "false", "RUSTC": "false"}
# These would change what a lock holds, or where it is installed.
_NOT_INHERITED = re.compile(
    r"PYTHON|(UV|PIP)_(EXCLUDE|CONSTRAINT|OVERRIDE|PRE|RESOLUTION|TORCH|REQUIRE|USER|TARGET|PREFIX)"
    r"|UV_(DEFAULT_)?INDEX$"  # `index_address` has read these
)


class NoSolution(Unavailable):
    """The index has no files that fit together."""


class NoWheel(Unavailable):
    def __init__(self, message: str, advice: str = "", requirement: str = "") -> None:
        super().__init__(message, advice)
        self.requirement = requirement


def run_uv(
    python: Path, command: str, arguments: Sequence[str | Path], folder: Path, *, compiler: bool = False
) -> None:
    """A release that an extra index has comes from there. Addresses stay off the command line.

    `compiler` is for what the user brought as source: their project, or a pin of theirs that has no wheel.
    """
    settings = {"UV_INDEX_URL": configured_index()} | ({} if compiler else _NO_COMPILER)
    if extra := extra_indexes():
        settings |= {"UV_EXTRA_INDEX_URL": " ".join(extra), "UV_INDEX_STRATEGY": "unsafe-first-match"}
    uv: list[str | Path] = [find_uv_bin(), "pip", command, "--python", python, "--system-certs", "--color", "never"]
    with downloads("uv") as cache:
        if "--only-binary" in arguments:
            _run([*uv, "--cache-dir", cache, *arguments], settings, folder, builds=False)
            return
        if command == "install" and not compiler:
            with _unless_it_must_build():
                _run([*uv, "--cache-dir", cache, "--no-build", *arguments], settings, folder, builds=False)
                return
    staged: list[str | Path] = ["--prefix", folder / _STAGED] if command == "install" else []
    _run([*uv, "--cache-dir", folder / "cache", *staged, *arguments], settings, folder, builds=True)
    _move_in(folder / _STAGED, python.parents[1])


def run_pip(python: Path, command: str, arguments: Sequence[str | Path], folder: Path) -> None:
    settings = _NO_COMPILER | {
        "PIP_INDEX_URL": configured_index(),
        "PIP_EXTRA_INDEX_URL": " ".join(extra_indexes()) * (command == "install"),
        "PIP_CERT": os.environ.get("PIP_CERT") or os.environ.get("SSL_CERT_FILE"),
        "no_proxy": "127.0.0.1," + (os.environ.get("no_proxy") or os.environ.get("NO_PROXY", "")),
    }
    pip: list[str | Path] = [python, "-s", "-m", "pip", command, "--disable-pip-version-check", "--no-input"]
    pip += ["--retries", "1", "--progress-bar", "off"]
    if command == "install":
        with downloads("pip") as cache, _unless_it_must_build():
            _run([*pip, "--cache-dir", cache, "--only-binary", ":all:", *arguments], settings, folder, builds=False)
            return
        pip += ["--prefix", folder / _STAGED]
    _run([*pip, "--cache-dir", folder / "cache", *arguments], settings, folder, builds=True)
    _move_in(folder / _STAGED, python.parents[1])


@contextmanager
def _unless_it_must_build() -> Iterator[None]:
    """Wheels run no code, so they are installed outside the sandbox, from a cache that no build script can change."""
    try:
        yield
    except DownloadFailed:
        raise
    except (Unavailable, BuildFailed):
        return


def _move_in(staged: Path, prefix: Path) -> None:
    """A file of the prefix may be a hard link into a cache, so it is replaced and never written to."""
    for name, _ in list(files_under(staged)):
        target = prefix / Path(name).relative_to(staged)
        if not target.parent.resolve().is_relative_to(prefix.resolve()):
            raise BuildFailed(f"a package's build put {target.name} outside its environment")
        target.parent.mkdir(parents=True, exist_ok=True)
        target.unlink(missing_ok=True)
        shutil.move(name, target)


@retried
def _run(command: Sequence[str | Path], settings: Mapping[str, str | None], folder: Path, *, builds: bool) -> None:
    """What `builds` may run a package's own code, and can write only to `folder`."""
    inherited = {name: value for name, value in os.environ.items() if not _NOT_INHERITED.match(name)}
    variables = inherited | {name: value for name, value in settings.items() if value} | {"UV_NO_WRAP": "1"}
    job = Job(command=command, variables=variables, cwd=folder, shared=[folder], network=True)
    try:
        status, log = run_to_end(job, TIMEOUT_SECONDS, confined=builds)
    except subprocess.TimeoutExpired as error:
        raise BuildFailed(f"installing from PyPI took over {TIMEOUT_SECONDS} s") from error
    if status:
        raise _failure(log.replace(str(folder), "."), had_compiler="CC" not in settings)


def _failure(log: str, *, had_compiler: bool) -> Unavailable | BuildFailed:
    stop_if_disk_is_full(log)
    # An index that cannot be reached looks much like one that lacks the release, so this is asked first.
    if _NETWORK_TROUBLE.search(log):
        return DownloadFailed("a package from PyPI", log)
    # uv says the same of a misspelt name and of an index that refuses us.
    if unknown := re.search(r"(\S+) was not found in the package registry", log):
        return DownloadFailed(f"{unknown[1]}: the index has no package of that name, or refuses to list it", log)
    found = None if _LOCAL_TROUBLE.search(log) else _NO_SOLUTION.search(log) or _NO_WHEEL.search(log)
    if not found:
        return BuildFailed("could not install the packages from PyPI", log=tidy_log(log))
    if found.re is _NO_WHEEL:
        package = re.search(r"(?:Failed to build `|Failed building wheel for )([^`\s]+)", log)
        name = package[1] if package else "a package"
        if had_compiler:
            output = tidy_log(re.split(r"\n\s*hint:", log)[0])
            return BuildFailed(
                f"{name.rpartition('/')[2]} does not build: {one_line(output.splitlines()[-1].strip())}", log=output
            )
        advice = f"{NO_BUILD_ADVICE} For a dependency, pin a release that has a wheel, using --with."
        return NoWheel(f"{name} has no wheel for this Python, and cannot be built without a compiler", advice, name)
    explanation = re.split(r"\n\s*hint:", log[found.start() :])[0].rpartition("resolving dependencies")[2]
    words = re.sub(r"[^ -~]|\bcause:", " ", tidy_log(explanation)).lstrip(": ").split()
    return NoSolution(f"no build for this platform and Python: {' '.join(words)[:600]}", NO_BUILD_ADVICE)
