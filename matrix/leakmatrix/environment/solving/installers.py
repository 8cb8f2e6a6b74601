"""Running uv and pip, and telling a missing build from a failed download."""

import os
import re
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path

from uv import find_uv_bin

from leakmatrix.environment.cache.entries import downloads
from leakmatrix.environment.network import DownloadFailed, retried, stop_if_disk_is_full, tidy_log
from leakmatrix.errors import BuildFailed, Unavailable
from leakmatrix.plan.index_address import configured_index, extra_indexes

TIMEOUT_SECONDS = 3600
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
)


class NoSolution(Unavailable):
    """The index has no files that fit together."""


class NoWheel(Unavailable):
    def __init__(self, message: str, advice: str = "", requirement: str = "") -> None:
        super().__init__(message, advice)
        self.requirement = requirement


def run_uv(python: Path, command: str, arguments: Sequence[str | Path], folder: Path, extra: bool = False) -> None:
    """With `extra`, a release that an extra index has comes from there. Addresses stay off the command line."""
    settings = {"UV_INDEX_URL": configured_index()}
    if extra:
        settings |= {"UV_EXTRA_INDEX_URL": " ".join(extra_indexes()), "UV_INDEX_STRATEGY": "unsafe-first-match"}
    with downloads("uv") as cache:
        common: list[str | Path] = ["--python", python, "--cache-dir", cache, "--system-certs", "--color", "never"]
        _run([find_uv_bin(), "pip", command, *common, *arguments], settings, folder)


def run_pip(python: Path, command: str, arguments: Sequence[str | Path], folder: Path) -> None:
    settings = {
        "PIP_INDEX_URL": configured_index(),
        "PIP_CERT": os.environ.get("PIP_CERT") or os.environ.get("SSL_CERT_FILE"),
        "no_proxy": "127.0.0.1," + (os.environ.get("no_proxy") or os.environ.get("NO_PROXY", "")),
    }
    with downloads("pip") as cache:
        common: list[str | Path] = ["--cache-dir", cache, "--disable-pip-version-check", "--no-input", "--retries", "1"]
        _run([python, "-s", "-m", "pip", command, *common, "--progress-bar", "off", *arguments], settings, folder)


@retried
def _run(command: Sequence[str | Path], settings: Mapping[str, str | None], folder: Path) -> None:
    inherited = {name: value for name, value in os.environ.items() if not _NOT_INHERITED.match(name)}
    given = {name: value for name, value in settings.items() if value}
    try:
        done = subprocess.run(
            command,
            cwd=folder,
            env={**inherited, **given, **_NO_COMPILER, "TMPDIR": str(folder), "UV_NO_WRAP": "1"},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            errors="replace",
            timeout=TIMEOUT_SECONDS,
        )
    except subprocess.TimeoutExpired as error:
        raise BuildFailed(f"installing from PyPI took over {TIMEOUT_SECONDS} s") from error
    if done.returncode:
        raise _failure(done.stdout.replace(str(folder), "."))


def _failure(log: str) -> Unavailable | BuildFailed:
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
        advice = f"{NO_BUILD_ADVICE} For a dependency, pin a release that has a wheel, using --with."
        return NoWheel(f"{name} has no wheel for this Python, and cannot be built without a compiler", advice, name)
    explanation = re.split(r"\n\s*hint:", log[found.start() :])[0].rpartition("resolving dependencies")[2]
    words = re.sub(r"[^ -~]|\bcause:", " ", tidy_log(explanation)).lstrip(": ").split()
    return NoSolution(f"no build for this platform and Python: {' '.join(words)[:600]}", NO_BUILD_ADVICE)
