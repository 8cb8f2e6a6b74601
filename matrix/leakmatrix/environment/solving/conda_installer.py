"""Installs the conda packages that a line of JSON on standard input names. It ends when that input closes.

It is a process of its own because rattler's threads go on writing files after an install has failed.
"""

import asyncio
import json
import os
import sys
import threading

import rattler
from rattler.package import BuildString


def record(channel: str, pin: str, parts: list[str], sha256: str) -> rattler.RepoDataRecord:
    subdir, _, file_name = pin.partition("/")
    name, version, build = parts
    package = rattler.PackageRecord(name, version, BuildString(build), 0, subdir, sha256=bytes.fromhex(sha256))
    return rattler.RepoDataRecord(package, file_name, f"{channel}/{pin}", channel)


def end_with_parent() -> None:
    os.read(sys.stdin.fileno(), 1)
    os._exit(1)


def main() -> None:
    job = json.loads(sys.stdin.readline())
    threading.Thread(target=end_with_parent, daemon=True).start()
    installing = rattler.install(
        [record(job["channel"], *package) for package in job["packages"]],
        job["folder"],
        cache_dir=job["cache"],
        client=rattler.Client.authenticated_client(),
        execute_link_scripts=False,
        show_progress=False,
        alternative_target_prefix=job["final_prefix"],
    )
    try:
        asyncio.run(installing)
    except Exception as error:
        print(error, flush=True)
        os._exit(1)
    os._exit(0)


if __name__ == "__main__":
    main()
