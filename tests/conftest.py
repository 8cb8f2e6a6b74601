import json
import os
import shutil
import subprocess
import sys
import textwrap
from dataclasses import dataclass
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")
# nox sets it, and a test's `uv sync` would then empty the environment that the tests run in.
os.environ.pop("UV_PROJECT_ENVIRONMENT", None)


def missing(what):
    """A user's tests skip what their machine lacks; CI may not."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(what)


@pytest.fixture(scope="session")
def docker_engine():
    import docker

    try:
        client = docker.from_env()
        client.ping()
    except (docker.errors.DockerException, OSError):
        missing("no Docker engine answers")
    return client


@pytest.fixture(scope="session")
def program():
    return lambda name: shutil.which(name) or missing(f"{name} is not installed")


@pytest.fixture(scope="session")
def chromium(program):
    return program("chromium")


@dataclass
class Outcome:
    status: int
    stdout: str
    stderr: str

    @property
    def json(self):
        assert self.stdout, self.stderr
        return json.loads(self.stdout)


@pytest.fixture
def cli(tmp_path):
    """Runs the real command, in the test's own folder."""

    def run(*arguments, env=None):
        done = subprocess.run(
            [sys.executable, "-m", "leakmatrix", *map(str, arguments)],
            cwd=tmp_path,
            env={**os.environ, **(env or {})},
            capture_output=True,
            text=True,
            timeout=900,
        )
        return Outcome(done.returncode, done.stdout, done.stderr)

    return run


@pytest.fixture
def write(tmp_path):
    def write_file(name, text):
        path = tmp_path / name
        path.write_text(textwrap.dedent(text))
        return path

    return write_file


@pytest.fixture(scope="session")
def library_path():
    return lambda name: next(Path("/usr/lib").glob(f"*/{name}"), None) or missing(f"{name} is not installed")
