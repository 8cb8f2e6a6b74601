import re

import pytest
from leakmatrix.catalogue.specs import Recipe
from leakmatrix.environment import network
from leakmatrix.environment.backends.choice import choose_backend
from leakmatrix.environment.solving.lock import find_lock, lock_name, read_lock, write_lock
from leakmatrix.environment.solving.refresh import refresh_locks, remove_other_locks
from leakmatrix.environment.solving.solver import solve
from leakmatrix.errors import BuildFailed, LeakmatrixError, Unavailable
from msgspec.structs import replace


def solved(python="3.10", **recipe):
    return solve(Recipe(name="test", python=python, **recipe), print)


def test_a_lock_pins_every_file_by_hash_and_names_no_host(six, tmp_path):
    lock = solve(six, print)
    write_lock(tmp_path / "lock.json", lock)
    text = (tmp_path / "lock.json").read_text()

    assert lock.pypi == {"six==1.16.0": "8abb2f1d86890a2dfb989f9a77cfcfd3e47c2a354b01111771326f8aa26e0254"}
    assert lock.python == (3, 10)
    assert all(re.fullmatch("[0-9a-f]{64}", sha256) for sha256 in lock.interpreter.values())
    assert "://" not in text
    (tmp_path / "lock.json").write_text("\ufeff" + text.replace("\n", "\r\n"))
    assert read_lock(tmp_path / "lock.json") == lock
    (tmp_path / "lock.json").write_text(text[:100])
    with pytest.raises(LeakmatrixError, match=r"lock\.json is damaged"):
        read_lock(tmp_path / "lock.json")


@pytest.mark.parametrize("python", ["2.7", "3.10"])
def test_dependencies_are_of_the_date_but_exact_pins_are_not(python):
    lock = solved(python, pypi=("requests==2.20.1",), pypi_without=("chardet",), as_of="2018-10-01")

    assert {"requests==2.20.1", "urllib3==1.23", "idna==2.7"} <= lock.pypi.keys()
    assert "chardet" not in lock.packages()


@pytest.mark.slow
def test_a_yanked_release_installs_when_pinned(evaluate):
    recipe = Recipe(name="multidict", python="3.7", pypi=("multidict==4.7.0",), as_of="2019-12-01")
    with choose_backend("local", print).prepare(recipe, print) as environment:
        assert evaluate(environment, "multidict.__version__", "import multidict._multidict") == "4.7.0"


def test_plain_python_installs_from_source(evaluate):
    recipe = Recipe(name="sh", python="3.6", pypi=("sh==1.11",), as_of="2015-01-01")
    with choose_backend("local", print).prepare(recipe, print) as environment:
        assert evaluate(environment, "sh.__version__", "import sh, pkg_resources") == "1.11"


@pytest.mark.slow
def test_pypi_never_replaces_a_distribution_from_conda(wheel):
    lock = solved(conda=("attrs=23.1.0",), wheel_files=(str(wheel(needs=["attrs>=19", "six"])),))
    assert {pin.partition("==")[0] for pin in lock.pypi} == {"sample", "six"}

    with pytest.raises(Unavailable, match="attrs"):
        solved(conda=("attrs=23.1.0",), pypi=("attrs==21.4.0",))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("recipe", "reason"),
    [
        ({"python": "3.99"}, "conda-forge has no build of python 3.99"),
        ({"pypi": ("openvino==2021.2",)}, "no build for this platform and Python.*openvino==2021.2"),
        ({"pypi": ("ujson==1.35",)}, "ujson needs a compiler"),
        ({"python": "2.7", "pypi": ("ujson==1.35",)}, "ujson needs a compiler"),
        ({"python": "2.7", "pypi": ("orjson==3.0.0",)}, "no build for this platform and Python.*orjson"),
    ],
)
def test_no_build_is_unavailable(recipe, reason):
    with pytest.raises(Unavailable, match=reason):
        solved(**recipe)


@pytest.mark.parametrize(("python", "status"), [("3.10", 503), ("3.10", 403), ("2.7", 502)])
def test_a_failing_index_is_retried_and_never_an_answer(python, status, server, monkeypatch):
    recipe = Recipe(name="never-solved", python=python, pypi=("six==1.15.0",))
    server.status = status
    monkeypatch.setenv("UV_HTTP_RETRIES", "0")
    monkeypatch.setenv("UV_DEFAULT_INDEX", f"http://someone:hunter2@{server.address}/simple")

    with pytest.raises(BuildFailed, match="could not download") as failure:
        choose_backend("local", print).identify(recipe, print)

    assert len(server.requests) >= network.ATTEMPTS
    assert "hunter2" not in failure.value.log
    assert find_lock(recipe) is None


def test_a_wheel_file_counts_by_content(wheel):
    recipe = Recipe(name="a b/../c", python="3.10", wheel_files=(str(wheel()),))
    first = lock_name(recipe)
    assert "/" not in first
    assert lock_name(replace(recipe, variables=(("A", "1"),))) == first
    wheel()
    assert lock_name(recipe) != first


def test_refreshing_carries_on_past_a_failure_and_keeps_the_old_lock(six, tmp_path):
    impossible = Recipe(name="impossible", python="3.99")
    (tmp_path / lock_name(impossible)).write_text("old")
    (tmp_path / lock_name(replace(six, name="gone"))).write_text("old")

    with pytest.raises(LeakmatrixError, match="could not solve impossible"):
        refresh_locks([impossible, six], tmp_path, False, print)
    refresh_locks([impossible, six], tmp_path, True, pytest.fail)
    remove_other_locks([impossible, six], tmp_path, print)

    assert {path.name for path in tmp_path.iterdir()} == {lock_name(impossible), lock_name(six)}
    assert (tmp_path / lock_name(impossible)).read_text() == "old"
    assert "six==1.16.0" in read_lock(tmp_path / lock_name(six)).pypi
