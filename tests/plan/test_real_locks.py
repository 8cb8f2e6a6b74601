"""What leakmatrix reads in a lock is held against what the lock's own tool installs."""

import json
import os
import subprocess
import sys
import textwrap
from importlib.metadata import distributions

import pytest
from leakmatrix.errors import UsageError
from leakmatrix.plan.pinned import BaseEnvironment
from leakmatrix.plan.pins.installable import read_installable
from uv import find_uv_bin

from benchmarks.local_index import local_index

PYTHON = "{}.{}".format(*sys.version_info)
PROJECT = '[project]\nname = "{}"\nversion = "1"\nrequires-python = ">=3.8"\ndependencies = {}\n'


@pytest.fixture(scope="module")
def packages():
    with local_index() as index:
        index.add("web", "1", needs=["core", "old; python_version < '3.9'", "fast; extra == 'speed'"], extras=["speed"])
        index.add("core", "2")
        for name in ("core", "old", "fast", "winonly", "spare", "checker"):
            index.add(name, "1")
        yield index


@pytest.fixture
def tool(packages, tmp_path, monkeypatch):
    """Runs a command in the test's folder, with `.venv` as its environment."""
    usual = os.environ.get("UV_DEFAULT_INDEX")
    monkeypatch.setenv("UV_DEFAULT_INDEX", packages.url)
    monkeypatch.setenv("LEAKMATRIX_CACHE", str(tmp_path / "cache"))
    monkeypatch.chdir(tmp_path)

    def run(*words, from_pypi=False):
        own = {"VIRTUAL_ENV": f"{tmp_path}/.venv", "UV_PYTHON": sys.executable, "UV_SYSTEM_CERTS": "1"}
        own |= {"POETRY_CACHE_DIR": f"{tmp_path}/cache", "POETRY_KEYRING_ENABLED": "false"}
        own |= {"UV_DEFAULT_INDEX": usual} if from_pypi else {}
        variables = {name: value for name, value in (dict(os.environ) | own).items() if value}
        done = subprocess.run([find_uv_bin(), *words], env=variables, capture_output=True, text=True, timeout=300)
        assert done.returncode == 0, done.stdout + done.stderr

    run("venv")
    return run


@pytest.fixture(params=["bundled", "0.6.17"])
def uv(request, tool, packages):
    if request.param == "bundled":
        return tool
    older = ("tool", "run", f"uv@{request.param}")
    return lambda *words: tool(*older, *words, "--default-index", packages.url, from_pypi=True)


def installed(folder):
    found = distributions(path=list(map(str, folder.glob(".venv/lib/*/site-packages"))))
    return sorted(f"{each.name}=={each.version}" for each in found if not each.read_text("direct_url.json"))


def read(path, python=PYTHON, for_tests=False):
    base = BaseEnvironment(read_installable(path))
    assert base.best_python()
    return sorted({pin.requirement for pin in base.pins_on(python, for_tests)})


@pytest.mark.parametrize("poetry", ["1.8.5", "2.1.4"])
def test_poetrys_forks_conditions_and_extras(poetry, tool, packages, write, tmp_path):
    project = f"""
        [tool.poetry]
        package-mode = false
        source = [{{ name = "own", url = "{packages.url}" }}]
        extras = {{ more = ["spare"], test = ["checker"] }}

        [tool.poetry.dependencies]
        python = "^3.8"
        web = {{ version = "1", extras = ["speed"] }}
        old = "1"
        core = [{{ version = "2", python = "<3.9" }}, {{ version = "1", python = ">=3.9" }}]
        winonly = {{ version = "1", markers = "sys_platform == 'win32'" }}
        spare = {{ version = "1", optional = true }}
        checker = {{ version = "1", optional = true }}
    """
    write("pyproject.toml", project)
    tool("tool", "run", f"poetry@{poetry}", "install", from_pypi=True)
    lock = tmp_path / "poetry.lock"
    assert read(lock) == installed(tmp_path) == ["core==1", "fast==1", "old==1", "web==1"]
    assert read(lock, "3.8", for_tests=True) == ["checker==1", "core==2", "fast==1", "old==1", "web==1"]
    (tmp_path / "pyproject.toml").unlink()
    if poetry.startswith("1."):
        with pytest.raises(UsageError, match=r"needs its pyproject\.toml"):
            read(lock)


def test_uvs_conflicts_and_default_groups(uv, write, tmp_path):
    groups = """
        [dependency-groups]
        mine = ["core==1"]
        other = ["core==2"]
        dev = ["spare"]
        test = ["checker"]
        [tool.uv]
        default-groups = ["mine"]
        conflicts = [[{ group = "mine" }, { group = "other" }]]
    """
    write("pyproject.toml", PROJECT.format("shop", ["web"]) + textwrap.dedent(groups))
    uv("sync")
    lock = tmp_path / "uv.lock"
    assert read(lock) == installed(tmp_path) == ["core==1", "web==1"]
    assert read(lock, for_tests=True) == ["checker==1", "core==1", "web==1"]


def test_a_scripts_lock_gives_one_side_of_each_fork(uv, write, tmp_path):
    needs = ["core==2; python_version < '3.9'", "core==1; python_version >= '3.9'"]
    write("job.py", f'# /// script\n# requires-python = ">=3.8"\n# dependencies = {json.dumps(needs)}\n# ///\n')
    uv("lock", "--script", "job.py")
    assert [read(tmp_path / "job.py.lock", python) for python in ("3.8", "3.12")] == [["core==2"], ["core==1"]]


def test_a_workspace_and_its_exports_bring_only_the_members_in_use(uv, write, tmp_path):
    for name, needs in (("used", ["core==1"]), ("unused", ["spare"])):
        (tmp_path / "members" / name).mkdir(parents=True)
        write(f"members/{name}/pyproject.toml", PROJECT.format(name, needs))
    workspace = '[tool.uv]\nworkspace.members = ["members/*"]\nsources.used = { workspace = true }'
    write("pyproject.toml", PROJECT.format("shop", ["used"]) + workspace)
    uv("sync", "--no-install-workspace")
    for name in ("requirements.txt", "pylock.toml"):
        uv("export", "-o", name)
    for name in ("uv.lock", "requirements.txt", "pylock.toml"):
        assert read(tmp_path / name) == installed(tmp_path) == ["core==1"], name


def test_a_workspace_with_no_root_project_brings_every_member(uv, write, tmp_path):
    (tmp_path / "member").mkdir()
    write("member/pyproject.toml", PROJECT.format("member", ["core==1"]))
    write("pyproject.toml", '[tool.uv.workspace]\nmembers = ["member"]\n[dependency-groups]\ndev = ["checker"]')
    uv("sync", "--no-install-workspace")
    assert read(tmp_path / "uv.lock") == installed(tmp_path) == ["checker==1", "core==1"]


def test_pips_constraints_variables_and_build_settings(tool, packages, write, tmp_path, monkeypatch):
    monkeypatch.setenv("CORE", "1")
    write("shared.txt", "core==${CORE}\n")
    pins = write("pins.txt", "-c shared.txt\n-r shared.txt\nspare==1 --config-settings key='a value'\n")
    pip = ("pip@25.2", "--python", ".venv/bin/python", "install", "--index-url", packages.url)
    tool("tool", "run", *pip, "-r", "pins.txt", from_pypi=True)
    assert read(pins) == installed(tmp_path) == ["core==1", "spare==1"]
    monkeypatch.delenv("CORE")
    with pytest.raises(UsageError, match="line 1: the variable CORE is not set"):
        read(pins)


def test_pipenvs_lock(tool, packages, write, tmp_path):
    source = f'[[source]]\nname = "own"\nurl = "{packages.url}"\nverify_ssl = false\n'
    write("Pipfile", source + '[packages]\nweb = "*"\n[dev-packages]\nchecker = "*"\n')
    tool("tool", "run", "pipenv@2025.0.4", "install", "--dev", from_pypi=True)
    assert read(tmp_path / "Pipfile.lock") == installed(tmp_path) == ["checker==1", "core==2", "web==1"]
