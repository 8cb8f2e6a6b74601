"""conda-forge's packages, through rattler: no conda need be installed."""

import asyncio
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import rattler
from rattler import exceptions
from rattler.package import BuildString

from matrix.environment.lock import OLDEST_GLIBC, SUBDIR, Lock, Pins, conda_parts
from matrix.environment.network import DownloadFailed, retried, tidy_log
from matrix.environment.store import downloads
from matrix.errors import BuildFailed, Unavailable, UsageError
from matrix.locations import cache_dir

_SYSTEM = {"__unix": "0", "__linux": "4.18", "__glibc": f"2.{OLDEST_GLIBC}"}
# Whether there is a driver that fits is asked before a CUDA cell runs.
_ANY_DRIVER = {"__cuda": "99"}
_NETWORK_TROUBLE = re.compile(r"failed to fetch|error sending request|HTTP status", re.IGNORECASE)


@dataclass(frozen=True)
class Solution:
    lock: Lock
    has_distributions: bool  # some package beyond the interpreter's installs into site-packages


def solve(python: str, specs: Sequence[str]) -> Solution:
    # uv installs for Python 3.6 and later; before that the environment needs a pip of its own.
    tools = ["pip"] if re.match(r"2\.|3\.[0-5](\.|$)", python) else []
    records = {record.name.normalized: record for record in _solve((f"python {python}.*", *tools, *specs))}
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
    try:
        with downloads("conda") as packages:
            installing = rattler.install(
                [_record(pin, sha256) for pin, sha256 in pins.items()],
                folder,
                cache_dir=packages,
                client=_client(),
                execute_link_scripts=False,
                show_progress=False,
                alternative_target_prefix=final_prefix,
            )
            asyncio.run(installing)
    except (exceptions.InstallerError, exceptions.IoError) as error:
        if _NETWORK_TROUBLE.search(str(error)):
            raise DownloadFailed("a package from conda-forge", str(error)) from error
        raise BuildFailed("could not install conda-forge's packages", log=tidy_log(str(error))) from error


def _record(pin: str, sha256: str) -> rattler.RepoDataRecord:
    subdir, _, file_name = pin.partition("/")
    name, version, build = conda_parts(pin)
    package = rattler.PackageRecord(name, version, BuildString(build), 0, subdir, sha256=bytes.fromhex(sha256))
    channel = _channel().base_url.rstrip("/")
    return rattler.RepoDataRecord(package, file_name, f"{channel}/{pin}", channel)


def _channel() -> rattler.Channel:
    mirror = os.environ.get("CONDA_CHANNEL_ALIAS")
    return rattler.Channel("conda-forge", rattler.ChannelConfig(mirror.rstrip("/") + "/") if mirror else None)


def _client() -> rattler.Client:
    return rattler.Client.authenticated_client()


@cache
def _gateway(folder: Path) -> rattler.Gateway:
    """Kept, because loading the channel's list takes far longer than a solve."""
    return rattler.Gateway(cache_dir=folder, client=_client())
