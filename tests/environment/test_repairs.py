import errno
import uuid
from pathlib import Path

import pytest
from click.testing import CliRunner
from leakmatrix.catalogue.specs import Recipe
from leakmatrix.cli import main
from leakmatrix.environment.solving import conda
from leakmatrix.environment.solving.solver import solve

from benchmarks.local_index import local_index


@pytest.fixture
def run(cli, write):
    def run_importing(module, *arguments, env):
        probe = write("probe.py", f"import {module}  # {uuid.uuid4()}\ndef step(state): pass\n")
        done = cli("run", *arguments, "--probe", probe, "--python", "3.12", "--backend", "local", "--json", env=env)
        return done.status, *done.json["cells"]

    return run_importing


@pytest.fixture
def extra_index():
    with local_index() as index:
        yield index


def test_a_cpu_build_comes_from_an_extra_index_and_gets_the_import_that_it_forgot(run, extra_index):
    extra_index.add("lm-forgetful", "1.0+cpu", "import six")
    env = {"PIP_EXTRA_INDEX_URL": extra_index.url.replace("//", "//me:hunter2@")}
    status, cell = run("lm_forgetful", "lm-forgetful==1.0+cpu", env=env)
    assert (status, cell["verdict"], cell["build"]) == (0, "clean", "extra index")
    assert cell["adjustments"] == ["Added six, which lm_forgetful imports without declaring it."]
    assert cell["python"] == "3.12" and cell["python_version"].startswith("3.12.")
    assert "hunter2" not in str(cell)


def test_an_unknown_module_is_never_guessed_at_nor_blamed_on_the_release(run, extra_index):
    extra_index.add("lm-needy", "1", "import lm_squatted")
    extra_index.add("lm-squatted", "1")
    status, cell = run("lm_needy", "lm-needy==1", env={"UV_DEFAULT_INDEX": extra_index.url})
    assert (status, cell["verdict"]) == (125, "error")
    assert "lm_needy imports lm_squatted, which is not installed" in cell["reason"]


@pytest.mark.slow
def test_the_pins_of_a_file_give_way_only_where_the_target_needs_it(run, write, extra_index):
    for version in "123":
        extra_index.add("lm-top", version, needs=[f"lm-under=={version}"])
        extra_index.add("lm-under", version)
        extra_index.add("lm-beside", version)
    pins = write("pins.txt", "lm-top==1\nlm-under==1\nlm-beside==1\n")
    _, cell = run("lm_top", "lm-top==2", "-r", pins, env={"UV_DEFAULT_INDEX": extra_index.url})
    assert {"lm-top": "2", "lm-under": "2", "lm-beside": "1"}.items() <= cell["environment"]["packages"].items()
    assert cell["adjustments"] == ["Changed from pins.txt to fit this release: lm-under==2."]
    assert " -r pins.txt " in cell["command"]


def test_an_index_without_upload_times_gives_undated_dependencies(extra_index, monkeypatch):
    extra_index.add("lm-old", "1", needs=["lm-undated"])
    extra_index.add("lm-undated", "1")
    monkeypatch.setenv("UV_DEFAULT_INDEX", extra_index.url)
    lock = solve(Recipe(name="old", python="3.12", pypi=("lm-old==1",), as_of="2020-01-01"), print)
    assert lock.pypi.keys() == {"lm-old==1", "lm-undated==1"}
    assert "no upload times" in lock.adjustments[0]


def test_a_compiled_dependency_with_no_wheel_moves_to_one_that_has():
    lock = solve(Recipe(name="gevent", python="3.11", pypi=("gevent==22.10.2",), as_of="2022-10-31"), print)
    assert [sentence.split()[0] for sentence in lock.adjustments] == ["greenlet", "zope-interface"]


def test_a_free_threaded_python_gets_its_own_wheels():
    usual, free = (solve(Recipe(name="x", python=each, pypi=("ujson==5.11.0",)), print) for each in ("3.14", "3.14t"))
    assert free.packages()["python"].endswith("_cp314t") and usual.packages()["python"].endswith("_cp314")
    assert usual.pypi != free.pypi


@pytest.mark.parametrize("where", ["installer", "here"])
def test_a_full_disk_ends_the_run(where, own_cache, tmp_path, monkeypatch):
    def install(job):
        if where == "here":
            raise OSError(errno.ENOSPC, "No space left on device")
        return 1, "failed to fetch python: No space left on device (os error 28)"

    monkeypatch.setattr(conda, "_run_installer", install)
    monkeypatch.setattr("signal.signal", lambda *_: None)
    arguments = ["run", "ujson==5.4.0", "--probe", "ujson_big_int", "--backend", "local", "--out", str(tmp_path)]
    done = CliRunner().invoke(main, arguments)
    assert (done.exit_code, "the disk that holds the cache is full" in done.stderr) == (3, True)


@pytest.mark.slow
def test_cyclic_garbage_is_clean_on_a_free_threaded_python(cli):
    probe = Path(__file__).parents[2] / "benchmarks/cases/synthetic/cyclic_garbage.py"
    (cell,) = cli("run", "--python", "3.14.7t", "--probe", probe, "--backend", "local", "--json").json["cells"]
    assert cell["verdict"] == "clean", cell["reason"]
