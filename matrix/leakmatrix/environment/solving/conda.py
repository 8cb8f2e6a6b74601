"""conda-forge's packages, through rattler: no conda need be installed."""

import asyncio
import json
import os
import re
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from subprocess import PIPE, STDOUT, Popen

import rattler
from rattler import exceptions
from rattler.package import BuildString

from leakmatrix.catalogue.python_names import is_free_threaded, names_a_patch, python_version, series
from leakmatrix.environment.cache.entries import downloads
from leakmatrix.environment.network import DownloadFailed, retried, stop_if_disk_is_full, tidy_log
from leakmatrix.environment.solving.lock import OLDEST_GLIBC, SUBDIR, Lock, Pins, conda_parts
from leakmatrix.errors import BuildFailed, Unavailable, UsageError
from leakmatrix.locations import cache_dir
from leakmatrix.plan.listing import remembered

_SYSTEM = {"__unix": "0", "__linux": "4.18", "__glibc": f"2.{OLDEST_GLIBC}"}
# Whether there is a driver that fits is asked before a CUDA cell runs.
_ANY_DRIVER = {"__cuda": "99"}
_NETWORK_TROUBLE = re.compile(r"failed to fetch|error sending request|HTTP status", re.IGNORECASE)


@dataclass(frozen=True)
class Solution:
    lock: Lock
    has_distributions: bool  # some package beyond the interpreter's installs into site-packages


def solve(python: str, specs: Sequence[str]) -> Solution:
    """Kept for a few minutes, since most recipes want just a Python, and loading the channel's list takes seconds."""
    question = ("conda solution", _channel().base_url, SUBDIR, python, *specs)
    return remembered(question, lambda: _solution(python, specs), Solution)


def _solution(python: str, specs: Sequence[str]) -> Solution:
    # uv installs for Python 3.6 and later; before that the environment needs a pip of its own.
    tools = ["pip"] if re.match(r"2\.|3\.[0-5](\.|$)", python) else []
    records = {record.name.normalized: record for record in _solve((_python_spec(python), *tools, *specs))}
    needs = {name: {re.split(r"[^\w.-]", spec)[0] for spec in record.depends} for name, record in records.items()}
    interpreter: set[str] = set()
    found = {"python", *tools}
    while found:
        interpreter |= found
        found = {need for name in found for need in needs[name] if need in records} - interpreter
    rest = records.keys() - interpreter

    def pins(names: set[str]) -> Pins:
        return {f"{record.subdir}/{record.file_name}": _sha256(record) for record in map(records.__getitem__, names)}

    lock = Lock(interpreter=pins(interpreter), conda=pins(rest))
    return Solution(lock, any("python" in needs[name] for name in rest))


def _python_spec(python: str) -> str:
    version = f"=={python_version(python)}" if names_a_patch(python) else f"{series(python)}.*"
    return f"python {version}{' *_cp3*t' * is_free_threaded(python)}"


def _sha256(record: rattler.RepoDataRecord) -> str:
    if not record.sha256:
        raise BuildFailed(f"conda-forge gives no SHA-256 for {record.file_name}")
    return record.sha256.hex()


@cache
@retried
def _solve(specs: tuple[str, ...]) -> list[rattler.RepoDataRecord]:
    system = _SYSTEM | (_ANY_DRIVER if any("cuda" in spec for spec in specs) else {})
    virtual = [
        rattler.GenericVirtualPackage(rattler.PackageName(name), rattler.Version(version), BuildString("0"))
        for name, version in system.items()
    ]
    try:
        solving = rattler.solve(
            [_channel()],
            [rattler.MatchSpec(spec) for spec in specs],
            gateway=_gateway(cache_dir() / "listings" / "conda"),
            platforms=[rattler.Subdir(SUBDIR), rattler.Subdir("noarch")],
            virtual_packages=virtual,
        )
        return asyncio.run(solving)
    except exceptions.InvalidMatchSpecError as error:
        raise UsageError(f"{', '.join(specs)} are not all conda specs: {error}") from error
    except exceptions.SolverError as error:
        raise Unavailable(
            f"conda-forge has no build of {', '.join(specs)} for {SUBDIR}", tidy_log(str(error))
        ) from error
    except (exceptions.GatewayError, exceptions.FetchRepoDataError) as error:
        raise DownloadFailed("conda-forge's list of packages", str(error)) from error


@retried
def install(pins: Pins, folder: Path, final_prefix: str | None = None) -> None:
    """Make `folder` hold these packages, as hard links into the cache. No package's own script is run."""
    with downloads("conda") as cache_folder:
        job = {
            "channel": _channel().base_url.rstrip("/"),
            "packages": [(pin, conda_parts(pin), sha256) for pin, sha256 in pins.items()],
            "folder": str(folder),
            "cache": str(cache_folder),
            "final_prefix": final_prefix,
        }
        status, log = _run_installer(json.dumps(job))
    if status:
        stop_if_disk_is_full(log)
    if status and _NETWORK_TROUBLE.search(log):
        raise DownloadFailed("a package from conda-forge", log)
    if status:
        raise BuildFailed("could not install conda-forge's packages", log=tidy_log(log))


def _run_installer(job: str) -> tuple[int, str]:
    command = [sys.executable, "-P", str(Path(__file__).with_name("conda_installer.py"))]
    with Popen(command, stdin=PIPE, stdout=PIPE, stderr=STDOUT, errors="replace") as installer:
        assert installer.stdin and installer.stdout
        print(job, file=installer.stdin, flush=True)
        log = installer.stdout.read()
        return installer.wait(), log


def _channel() -> rattler.Channel:
    mirror = os.environ.get("CONDA_CHANNEL_ALIAS")
    return rattler.Channel("conda-forge", rattler.ChannelConfig(mirror.rstrip("/") + "/") if mirror else None)


@cache
def _gateway(folder: Path) -> rattler.Gateway:
    """Kept, because loading the channel's list takes far longer than a solve."""
    return rattler.Gateway(cache_dir=folder, client=rattler.Client.authenticated_client())
