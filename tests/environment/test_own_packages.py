"""What is the user's own: a project, a private index, and a pin that has only its source."""

import os
import uuid

import pytest
from leakmatrix.catalogue.specs import Recipe
from leakmatrix.environment.solving.solver import solve
from leakmatrix.plan.index_address import extra_indexes

from benchmarks.local_index import local_index

SETUP = "from setuptools import Extension, setup\nsetup(name='lm-native', version='1', {})"
NATIVE = """#include <Python.h>
static PyModuleDef module = {PyModuleDef_HEAD_INIT, "lm_native"};
PyMODINIT_FUNC PyInit_lm_native(void) { return PyModule_Create(&module); }
"""


@pytest.fixture
def private():
    with local_index() as index:
        index.credentials, index.algorithm = "me:hunter2/@", "md5"
        yield index


@pytest.fixture
def signed_in(private):
    names = {"UV_INDEX_OUR_OWN_USERNAME": "me", "UV_INDEX_OUR_OWN_PASSWORD": "hunter2/@"}
    return names | {"UV_INDEX": f"our-own={private.url}"}


@pytest.fixture
def run(cli, write):
    def run_importing(module, *arguments, env=None):
        """A leak is the quickest answer."""
        probe = write("probe.py", f"import ctypes, {module}\ndef step(state): ctypes.CDLL(None).malloc(5000)\n")
        done = cli("run", *arguments, "--probe", probe, "--backend", "local", "--json", env=env)
        (cell,) = done.json["cells"]
        assert cell["verdict"] == "leak", (cell["reason"], cell["samples"].get("failure"))
        assert "hunter2" not in done.stdout + done.stderr
        return cell

    return run_importing


def test_a_plain_target_comes_from_pips_extra_index_with_only_md5(run, private):
    private.add("lm-private", "1", f"# {uuid.uuid4()}")
    address = private.url.replace("//", "//me:hunter2%2F%40@")
    run("lm_private", "lm-private==1", "--python", "3.12", env={"PIP_EXTRA_INDEX_URL": address})


@pytest.mark.slow
def test_a_pin_with_only_source_is_compiled_from_a_named_index(run, private, signed_in, write, program):
    program("gcc")
    setup = SETUP.format("ext_modules=[Extension('lm_native', ['native.c'])]")
    private.add_sdist("lm-native", "1", {"setup.py": f"{setup}  # {uuid.uuid4()}", "native.c": NATIVE})
    cell = run("lm_native", "-r", write("pins.txt", "lm-native==1"), "--python", "3.12", env=signed_in)
    assert cell["adjustments"] == ["lm-native==1 has no wheel for Python 3.12, and was built from source."]


def test_a_named_default_index_gets_its_credentials(private, signed_in, monkeypatch):
    private.add("lm-private", "1")
    signed_in["UV_DEFAULT_INDEX"] = signed_in.pop("UV_INDEX")
    for name, value in signed_in.items():
        monkeypatch.setenv(name, value)
    assert list(solve(Recipe(name="x", python="3.12", pypi=("lm-private",)), print).pypi) == ["lm-private==1"]


def test_a_private_package_without_dates_never_gives_way_to_a_public_one(private, signed_in, monkeypatch):
    private.add("six", "0.1")
    for name, value in signed_in.items():
        monkeypatch.setenv(name, value)
    assert list(solve(Recipe(name="x", python="3.12", pypi=("six",), as_of="2024-01-01"), print).pypi) == ["six==0.1"]


def test_the_projects_own_index_is_used(write, tmp_path, monkeypatch):
    write("pyproject.toml", '[[tool.uv.index]]\nname = "own"\nurl = "https://packages.example/simple"')
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("UV_INDEX_OWN_PASSWORD", "token")
    assert "https://:token@packages.example/simple" in extra_indexes()


@pytest.mark.slow
def test_a_project_is_built_from_a_copy_and_a_target_outranks_its_requirement(run, write, tmp_path):
    (tmp_path / "shop/src/shop").mkdir(parents=True)
    write("shop/src/shop/__init__.py", "import six, idna")
    escape = f"import contextlib\nwith contextlib.suppress(OSError): open({str(tmp_path / 'shop/escaped')!r}, 'w')\n"
    needs = "install_requires=['six==1.16.0'], extras_require={'names': ['idna==3.4']}"
    write("shop/setup.py", escape + SETUP.format(needs))
    before = sorted(os.walk(tmp_path / "shop"))
    cell = run("shop", "six==1.15.0", "--with", "./shop[names]", "--python", "3.12")
    assert cell["environment"]["packages"]["six"] == "1.15.0"
    assert sorted(os.walk(tmp_path / "shop")) == before


@pytest.mark.slow
def test_a_workspace_needs_no_target_and_an_edit_is_installed(run, write, tmp_path):
    table = '[build-system]\nrequires = ["uv_build"]\nbuild-backend = "uv_build"\n[project]\nversion = "1"\n'
    for folder in ("src/shop", "core/src/lm_core"):
        (tmp_path / folder).mkdir(parents=True)
    uv = '[tool.uv]\nworkspace.members = ["core"]\nsources.lm-core.workspace = true'
    write("pyproject.toml", f'{table}name = "shop"\ndependencies = ["lm-core"]\n{uv}')
    write("core/pyproject.toml", f'{table}name = "lm-core"')
    write("core/src/lm_core/__init__.py", "VERSION = 1")
    write("src/shop/__init__.py", "import lm_core")
    run("shop", "--with", ".")
    write("core/src/lm_core/added.py", "")
    run("lm_core.added", "--with", ".")


def test_a_project_that_does_not_build_says_why(cli, write):
    write("setup.py", "raise SystemExit('no licence file')")
    done = cli("run", "--with", ".", "--probe", write("probe.py", "def step(state): pass"), "--backend", "local")
    assert (done.status, "no licence file" in done.stdout + done.stderr) == (125, True)
