"""The image under all others. It only has to give glibc, libstdc++ and a shell; the rest comes from the lock."""

import os
import platform
import shutil
import subprocess
from pathlib import Path

import docker
from docker.errors import APIError

from leakmatrix.environment.backends.docker.engine import NoEngine, engine_errors, find_image
from leakmatrix.environment.cache.entries import scratch
from leakmatrix.environment.interfaces import Progress
from leakmatrix.environment.network import tidy_log
from leakmatrix.errors import LeakmatrixError

BASE_VARIABLE = "LEAKMATRIX_BASE_IMAGE"
PUBLIC_BASE = "debian:bookworm-slim"
HOME_MADE_BASE = "leakmatrix-base:local"
SUITE = "bookworm"
APT_SOURCES = (Path("/etc/apt/sources.list"), Path("/etc/apt/sources.list.d/debian.sources"))
# apt's sources may hold a mirror's password, and the other two describe this machine.
_FORGET_THIS_MACHINE = 'cd "$1/etc" && rm -rf apt/sources.list apt/sources.list.d resolv.conf hostname'


def base_names() -> list[str]:
    setting = os.environ.get(BASE_VARIABLE, "").strip()
    return [setting] if setting else [HOME_MADE_BASE, PUBLIC_BASE]


def present_base(engine: docker.APIClient) -> tuple[str, str] | None:
    """Its name and id."""
    return next(((name, image["Id"]) for name in base_names() if (image := find_image(engine, name))), None)


def obtain_base(engine: docker.APIClient, say: Progress) -> str:
    if not (base := present_base(engine)):
        name = base_names()[-1]
        with engine_errors():
            try:
                for count, _ in enumerate(engine.pull(name, stream=True)):
                    if count == 0:
                        say(f"pulling the base image {name}")
                cause = ""
            except APIError as error:
                cause = tidy_log(str(error.explanation))
        if not (base := present_base(engine)):
            unset_first = f"unset {BASE_VARIABLE}, and " if name != PUBLIC_BASE else ""
            raise NoEngine(
                f"the base image {name} cannot be pulled ({unset_first}`leakmatrix base-image` makes one)", cause
            )
    return base[1]


def make_base(engine: docker.APIClient, say: Progress) -> None:
    program = shutil.which("mmdebstrap")
    if not program:
        advice = f"Install it (apt-get install mmdebstrap), or name another base image in {BASE_VARIABLE}."
        raise LeakmatrixError("mmdebstrap is not installed", advice)
    suite, sources = _debian_sources()
    say(f"making a Debian {suite} base with mmdebstrap")
    with scratch() as folder, (folder / "base.tar").open("w+b") as archive:
        # manylinux wheels take libstdc++ from the system.
        options = [
            "--variant=essential",
            "--include=libstdc++6",
            "--format=tar",
            f"--customize-hook={_FORGET_THIS_MACHINE}",
        ]
        done = subprocess.run(
            [program, *options, suite, "-", *sources], stdin=subprocess.DEVNULL, stdout=archive, stderr=subprocess.PIPE
        )
        if done.returncode:
            raise LeakmatrixError("mmdebstrap failed", tidy_log(done.stderr.decode(errors="replace"))[-2000:])
        repository, tag = HOME_MADE_BASE.split(":")
        with engine_errors():
            answer = engine.import_image(str(folder / "base.tar"), repository, tag, changes=['CMD ["sh"]'])
    if '"error"' in answer:
        raise LeakmatrixError("the Docker engine could not import the base", answer.strip())


def _debian_sources() -> tuple[str, list[Path]]:
    """A Debian machine's own sources name the mirror that it can reach. Elsewhere mmdebstrap has its default."""
    system = platform.freedesktop_os_release()
    sources = [path for path in APT_SOURCES if path.is_file() and path.stat().st_size]
    if system["ID"] == "debian" and "VERSION_CODENAME" in system:
        return system["VERSION_CODENAME"], sources
    return SUITE, []
