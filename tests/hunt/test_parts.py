import io
import tarfile
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st
from leakmatrix.hunt.findings import is_kept_by_the_test
from leakmatrix.hunt.release_suite import Journal
from leakmatrix.hunt.screening import Screened
from leakmatrix.hunt.sdists import unpack_tests
from leakmatrix.hunt.windows import Window, next_window


def screened(heap_after, seconds_per_run=0.001):
    windows, done = [], 0
    while isinstance(runs := next_window(windows), int):
        gain = heap_after(done + runs) - heap_after(done)
        windows.append(Window(runs=runs, seconds=runs * seconds_per_run, heap=gain))
        done += runs
    return runs, done


@given(st.integers(32, 1 << 20), st.floats(1e-4, 0.1), st.integers(-100, 100))
def test_a_steady_leak_is_a_suspect_whatever_its_speed(rate, seconds, noise):
    assert screened(lambda runs: rate * runs + noise * (runs % 3 == 2), seconds)[0] == "suspect"


def test_memory_that_is_freed_at_first_does_not_hide_a_leak():
    assert screened(lambda runs: 32 * runs - 50_000 * (runs > 4))[0] == "suspect"


def test_a_flat_test_costs_one_window_and_a_small_cache_is_outlasted():
    assert screened(lambda runs: 0) == ("flat", 8)
    assert screened(lambda runs: 1000 * min(runs, 128))[0] == "flat"


@pytest.mark.parametrize(
    ("holder", "is_the_tests"),
    [
        ("checks.SEEN[...]", True),
        ("shop.tests.helpers.CALLS[...]", True),
        ("conftest.EVENTS[...]", True),
        ("_pytest.main.pytest_cmdline_main().config.<dict>[...]", True),
        ("shop.HISTORY[...]", False),
        ("shop.tests[...]", False),
        ("shop.cache['a.tests.b'][...]", False),
        (None, False),
    ],
)
def test_whose_holder_it_is(holder, is_the_tests):
    assert is_kept_by_the_test(SimpleNamespace(holder=holder, probe="qa/checks.py::test_a")) == is_the_tests


def test_a_journal_survives_a_line_that_was_cut(tmp_path):
    path = tmp_path / "journal"
    Journal(path).add(Screened(file="a.py", test="one", kind="flat"))
    path.write_bytes(path.read_bytes() + b'\n{"file": "a.py", "te')
    Journal(path).add(Screened(file="a.py", test="two", kind="suspect"))
    assert (list(Journal(path).results), Journal(path).is_finished) == (["one", "two"], False)


def test_a_journal_keeps_a_secret_id_off_the_disk_and_that_file_unfinished(tmp_path):
    journal = Journal(tmp_path / "journal")
    journal.add(Screened(file="a.py", test="one[CANARY]", kind="flat"), is_secret=True)
    journal.add(Screened(file="a.py", test="two", kind="flat"))
    journal.add(None)
    resumed = Journal(journal.path)
    assert (len(journal.results), list(resumed.results), resumed.is_finished) == (2, ["two"], False)


def test_an_sdist_gives_its_tests_and_data_but_not_its_package_or_anything_outside(tmp_path):
    kept = ["conftest.py", "tests/helper.py", "tests/data/a.json", "src/shop/tests/test_b.py"]
    with tarfile.open(tmp_path / "sdist", "w:gz") as archive:
        for name in [*kept, "shop/__init__.py", "src/shop/core.py", "setup.py", "pytest.toml", "../../escaped.txt"]:
            archive.addfile(tarfile.TarInfo(f"shop-1.0/{name}"), io.BytesIO())
        link = tarfile.TarInfo("shop-1.0/tests/link")
        link.type, link.linkname = tarfile.SYMTYPE, str(tmp_path)
        archive.addfile(link)
    target = tmp_path / "a/b/unpacked"
    unpack_tests(tmp_path / "sdist", target)
    written = {path for path in (tmp_path / "a").rglob("*") if not path.is_dir() or path.is_symlink()}
    assert written == {target / name for name in [*kept, "pytest.ini"]}
