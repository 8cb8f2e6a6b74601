"""`hunt --base` on a uv project with 1,000 quick tests, for an update that brings no leak."""

import os
import subprocess
import sys
import tempfile
from contextlib import chdir
from pathlib import Path

from uv import find_uv_bin

from benchmarks.harness import leakmatrix
from benchmarks.hunt import cpu_seconds

FILES, TESTS_IN_A_FILE = 50, 20
PROJECT = """
[project]
name = "shop"
version = "1"
requires-python = "=={python}.*"
dependencies = ["idna=={idna}"]

[dependency-groups]
dev = ["pytest==8.3.3"]

[build-system]
requires = ["hatchling"]
build-backend = "hatchling.build"
"""
SHOP = "import idna\n\ndef host(name):\n    return idna.encode(name).decode()\n"
TEST = "def test_{number}():\n    assert shop.host('bücher{number}.example').startswith('xn--')\n\n"


def measure() -> dict[str, float]:
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        Path("src/shop").mkdir(parents=True)
        Path("src/shop/__init__.py").write_text(SHOP)
        Path("tests").mkdir()
        tests = "import shop\n\n" + "".join(TEST.format(number=number) for number in range(TESTS_IN_A_FILE))
        for number in range(FILES):
            Path(f"tests/test_{number}.py").write_text(tests)
        lock("3.7")
        for words in (["init", "-b", "main"], ["add", "-A"], ["commit", "-m", "base"]):
            author = ["-c", "user.name=benchmark", "-c", "user.email=benchmark@example.org"]
            subprocess.run(["git", *author, *words], check=True, capture_output=True)
        lock("3.10")
        hunt = ("hunt", "--base", "main", "--tests", "tests", "--backend", "local")
        leakmatrix(*hunt, "-k", "test_0")  # fills the cache of downloads
        Path("src/shop/__init__.py").write_text(f"{SHOP}# Each change is built anew: {folder}\n")
        started = cpu_seconds()
        found, seconds = leakmatrix(*hunt)
    return {
        "screened": found["screened"],
        "false_alarms": len(found["new_leaks"]) + len(found["undecided"]),
        "seconds": seconds,
        "cpu_seconds": cpu_seconds() - started,
    }


def lock(idna: str) -> None:
    Path("pyproject.toml").write_text(PROJECT.format(python="{}.{}".format(*sys.version_info), idna=idna))
    command = [find_uv_bin(), "lock", "--quiet", "--python", sys.executable]
    subprocess.run(command, check=True, env=os.environ | {"UV_SYSTEM_CERTS": "1"})
