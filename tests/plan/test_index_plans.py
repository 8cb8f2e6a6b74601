import itertools
import os
import zipfile

import pytest
from hypothesis import given
from hypothesis import strategies as st
from leakmatrix.errors import LeakmatrixError, UsageError
from leakmatrix.plan.cells import NoBuild
from leakmatrix.plan.choose_python import steadiest
from leakmatrix.plan.index_address import configured_index
from leakmatrix.plan.pypi import ARCHITECTURE

PURE = "py3-none-any"
on_x86 = pytest.mark.skipif(ARCHITECTURE != "x86_64", reason="the catalogue's builds are for x86-64")


def binary(*pythons):
    return [f"cp{python}-cp{python}-manylinux2014_{ARCHITECTURE}" for python in pythons]


def versions(cells):
    return [cell.release.version for cell in cells]


def pythons(cells):
    return [getattr(cell.source, "python", None) for cell in cells]


def test_releases_come_in_order_with_their_dates_and_yanks(cells, index):
    index.add("demo", "1.10", PURE, date="2021-03-01")
    index.add("demo", "1.9", PURE, date="2020-06-01", yanked="leaks")
    index.add("demo", "2.0rc1", PURE)
    found = cells("Demo>=1", "demo==1.10.0")
    assert [(c.release.version, c.release.yanked, c.source.as_of) for c in found] == [
        ("1.9", True, "2020-06-01"),
        ("1.10", False, "2021-03-01"),
    ]
    assert (found[0].source.pypi, found[0].proof.version) == (("demo==1.9",), "1.9")
    assert versions(cells("demo", prereleases=True)) == ["1.9", "1.10", "2.0rc1"]
    assert versions(cells("demo==2.0rc1")) == ["2.0rc1"]
    assert index.requests == ["demo"]


def test_one_python_is_kept_for_as_long_as_wheels_allow(cells, index):
    for version, tags in {"1": (38, 39), "2": (38, 39, 310), "3": (39, 310, 311), "4": (312,), "5": (312, 313)}.items():
        index.add("demo", version, *binary(*tags))
    assert pythons(cells("demo")) == ["3.9", "3.9", "3.9", "3.12", "3.12"]


def test_a_pure_release_gets_a_python_of_its_time(cells, index):
    index.add("demo", "1", date="2014-01-01")
    index.add("demo", "2", PURE, date="2019-01-01")
    index.add("demo", "3", PURE, date="2019-02-01", requires_python=">=3.7.1")
    index.add("demo", "4", "py2-none-any")
    assert [pythons(cells(f"demo=={version}")) for version in "1234"] == [["3.6"], ["3.7"], ["3.7"], ["2.7"]]


def test_pythons_are_an_axis_and_a_missing_build_is_a_cell(cells, index):
    index.add("demo", "1", *binary(39))
    index.add("demo", "1")
    index.add("demo", "2", "cp39-cp39-win_amd64", f"cp39-cp39-musllinux_1_1_{ARCHITECTURE}")
    index.add("demo", "3", f"cp38-abi3-manylinux_2_17_{ARCHITECTURE}")
    found = cells("demo", pythons=("3.10", "3.9"))
    assert pythons(found) == ["3.9", None, None, None, "3.9", "3.10"]
    assert found[1].source == NoBuild("demo 1 has no build for Python 3.10", "It has builds for 3.9.")
    assert "no build for Linux" in found[2].source.reason


def test_a_wheel_file_stands_beside_the_releases(cells, index, tmp_path):
    index.add("demo", "1.0", *binary(39, 310))
    wheel = tmp_path / f"demo-1.1.dev0-{binary(39)[0]}.whl"
    zipfile.ZipFile(wheel, "w").close()
    found = cells(str(wheel), "demo")
    assert (versions(found), pythons(found)) == (["1.0", "1.1.dev0"], ["3.9", "3.9"])
    assert (found[1].source.wheel_files, found[1].source.pypi) == ((str(wheel),), ())
    wheel.write_text("cut short")
    with pytest.raises(UsageError, match="wheel is truncated"):
        cells(str(wheel))


@pytest.mark.parametrize(
    ("target", "advice"),
    [("demo==1.5", "1.4, 1.6"), ("demo>=3", "1.6"), ("demo>1.6", "--pre"), ("mxnet-mlk", "mxnet-mkl")],
)
def test_what_does_not_exist_gets_the_nearest(cells, index, target, advice):
    for version in ("1.4", "1.6", "2.0b1"):
        index.add("demo", version, PURE)
    with pytest.raises(UsageError) as caught:
        cells(target)
    assert advice in caught.value.advice


def test_a_failing_index_is_an_error_that_keeps_its_password(cells, index):
    index.add("demo", "1", PURE)
    index.status = 403
    with pytest.raises(LeakmatrixError, match="403") as caught:
        cells("demo")
    assert "hunter2" not in f"{caught.value} {caught.value.advice}"


def test_an_old_listing_is_asked_for_again(cells, index, tmp_path):
    index.add("demo", "1", PURE)
    cells("demo")
    index.add("demo", "2", PURE)
    for listing in (tmp_path / "cache").rglob("*.json"):
        os.utime(listing, (0, 0))
    assert versions(cells("demo")) == ["1", "2"]


def test_the_index_is_the_one_that_pip_is_set_to(monkeypatch, write, tmp_path):
    for name in ("UV_DEFAULT_INDEX", "UV_INDEX_URL", "PIP_INDEX_URL"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path))
    monkeypatch.setenv("UV_CONFIG_FILE", str(write("uv.toml", "")))
    monkeypatch.setenv("PIP_CONFIG_FILE", str(write("pip.conf", "[global]\nindex-url = http://a%40b@mirror.invalid\n")))
    assert configured_index() == "http://a%40b@mirror.invalid"
    monkeypatch.setenv("PIP_INDEX_URL", "http://other.invalid")
    assert configured_index() == "http://other.invalid"


def test_a_hundred_thousand_cells(cells, index, write):
    for patch in range(2000):
        index.add("demo", f"1.{patch}", PURE)
    probes = tuple(str(write(f"probe{number}.py", "")) for number in range(25))
    found = cells("demo", probes=probes, pythons=("3.11", "3.12"))
    assert len(found) == 100_000
    assert len({id(cell.source) for cell in found}) == 4000


@given(st.lists(st.frozensets(st.sampled_from(["3.8", "3.9", "3.10"])), max_size=7))
def test_no_choice_of_pythons_changes_less_often(choices):
    def changes(picks):
        return len(list(itertools.groupby(filter(None, picks))))

    chosen = steadiest(choices)
    assert all(python in (options or {""}) for python, options in zip(chosen, choices, strict=True))
    assert changes(chosen) == min(map(changes, itertools.product(*filter(None, choices))))


@on_x86
def test_real_ranges_on_frameworks_use_the_frameworks_rules(cells):
    mxnet = cells("mxnet-mkl>=1.1.0,<=1.6.0")
    assert len(mxnet) < 20 and set(pythons(mxnet)) == {"3.6"}
    unlisted = next(cell for cell in mxnet if cell.release.version == "1.4.0.post0")
    assert "numpy==1.14.6" in unlisted.source.pypi and unlisted.release.framework == "mxnet"
    assert {"1.7.1", "1.8.0", "1.9.0", "1.9.1", "1.10.0"} <= set(versions(cells("torch>=1.6,<=1.10.0")))
    assert versions(cells("openvino>=2019_R2,<=2019 R3")) == ["2019 R2", "2019 R2.0.1", "2019 R3"]
    assert "no CPU build on conda-forge" in cells("torch==1.0.1", source="conda")[0].source.reason
