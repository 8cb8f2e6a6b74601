"""Every way in which a workload can be confined, for root and for an ordinary user."""

import ctypes
import errno
import os
import platform
import shutil
import struct
import subprocess
import sys
import tempfile
import textwrap
from dataclasses import dataclass, replace
from pathlib import Path

import pytest
from leakmatrix.catalogue.specs import Recipe
from leakmatrix.environment.backends.choice import choose_backend

from tests.conftest import Outcome, missing

ROOT = Path(__file__).parents[2]
USER, SHARED_GROUP = 4242, 4243
UNSHARE = {"x86_64": 272, "aarch64": 97}[platform.machine()]
LANDLOCK = 444


def deny(calls):
    """As Docker's default profile denies namespaces."""
    rules = [(0x20, 0, 0, 0), *((0x15, len(calls) - index, 0, call) for index, call in enumerate(calls))]
    rules += [(0x06, 0, 0, 0x7FFF0000), (0x06, 0, 0, 0x50000 | errno.EPERM)]
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *rule) for rule in rules))
    libc = ctypes.CDLL(None)
    libc.prctl(38, 1, 0, 0, 0)
    assert libc.prctl(22, 2, struct.pack("HP", len(rules), ctypes.addressof(code)), 0, 0) == 0


@dataclass
class Machine:
    """A user, their home, and a project in it."""

    home: Path
    python: str = sys.executable
    user: int | None = None
    groups: tuple = (SHARED_GROUP,)
    denied: tuple = ()
    image: str = ""

    @property
    def project(self):
        return self.home / "project"

    def write(self, name, text=""):
        path = self.project / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(textwrap.dedent(text))
        self.hand_over(path, *(parent for parent in path.parents if parent.is_relative_to(self.home)))
        return path

    def hand_over(self, *paths):
        for path in paths if self.user else ():
            os.chown(path, self.user, self.user)

    def files(self):
        paths = (path for path in self.home.rglob("*") if path.is_file() and "cache" not in path.parts)
        return {path: (path.read_bytes(), path.stat().st_mode, path.stat().st_mtime_ns) for path in paths}

    def leakmatrix(self, *arguments):
        variables = os.environ | {"HOME": str(self.home), "LEAKMATRIX_CACHE": str(self.home / "cache")}
        identity = {"user": self.user, "group": self.user, "extra_groups": self.groups} if self.user else {}
        done = subprocess.run(
            [self.python, "-m", "leakmatrix", *map(str, arguments)],
            cwd=self.project,
            env={name: value for name, value in variables.items() if not name.startswith(("XDG_", "PYTHONDONT"))},
            capture_output=True,
            text=True,
            timeout=300,
            preexec_fn=(lambda: deny(self.denied)) if self.denied else None,
            **identity,
        )
        return Outcome(done.returncode, done.stdout, done.stderr)

    def measure(self, workload, *options):
        """The cell."""
        if not self.image:
            return self.leakmatrix("check", workload, "--json", *options).json
        out = self.home / "cache" / "results"
        done = self.leakmatrix("run", "--image", self.image, "--probe", workload, "--json", "--out", out, *options)
        return done.json["cells"][0]


@pytest.fixture(scope="session")
def users_python():
    """Root's own Python may be closed to others, so they get the system's, with the tool installed as users do."""
    if os.getuid():
        yield sys.executable
        return
    if not os.path.exists("/usr/bin/python3"):
        missing("the system has no Python")
    with tempfile.TemporaryDirectory(dir="/var/tmp") as folder:
        os.chmod(folder, 0o755)
        uv = [sys.executable, "-m", "uv", "--quiet"]
        subprocess.run([*uv, "venv", "--python", "/usr/bin/python3", folder], check=True)
        subprocess.run([*uv, "pip", "install", "--python", folder, "--reinstall-package=leakmatrix", ROOT], check=True)
        subprocess.run([f"{folder}/bin/python", "-m", "leakmatrix", "list"], capture_output=True, env={}, timeout=120)
        yield f"{folder}/bin/python"


@pytest.fixture(scope="session")
def image(docker_engine):
    recipe = Recipe(name="six-1.16.0-py3.10", python="3.10", pypi=("six==1.16.0",))
    with choose_backend("docker", print).prepare(recipe, print) as environment:
        yield environment.image


@pytest.fixture
def on(request):
    """Makes the machine of that name."""
    home = Path(tempfile.mkdtemp(dir="/var/tmp"))
    (home / "project").mkdir()

    def make(name):
        mechanism, _, who = name.partition("-")
        machine = Machine(home)
        if who == "user" and not os.getuid():
            machine = replace(machine, python=request.getfixturevalue("users_python"), user=USER)
            machine.hand_over(home, machine.project)
        if mechanism == "docker":
            groups = (os.stat("/var/run/docker.sock").st_gid,) if machine.user else ()
            return replace(machine, image=request.getfixturevalue("image"), groups=groups)
        return replace(machine, denied={"landlock": (UNSHARE,), "nothing": (UNSHARE, LANDLOCK)}.get(mechanism, ()))

    yield make
    shutil.rmtree(home)


@pytest.fixture(params=["namespaces-root", "namespaces-user", "landlock-user", "docker-root", "docker-user"])
def machine(request, on):
    return on(request.param)
