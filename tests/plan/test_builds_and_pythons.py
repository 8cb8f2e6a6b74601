import pytest
from leakmatrix.errors import UsageError
from leakmatrix.plan.pypi import ARCHITECTURE

on_x86 = pytest.mark.skipif(ARCHITECTURE != "x86_64", reason="these releases have builds for x86-64 only")


@on_x86
def test_torch_comes_from_the_index_asked_for_or_from_the_one_that_has_it(cells):
    (usual,), (wheel,), (missing,) = cells("torch==1.8.0"), cells("torch==1.8.0", source="pypi"), cells("torch==2.2.2")
    assert (usual.source.pypi, usual.source.variant) == ((), ())
    assert (wheel.source.conda, wheel.source.pypi, wheel.source.variant) == ((), ("numpy", "torch==1.8.0"), ("PyPI",))
    assert "torch==2.2.2" in missing.source.pypi and missing.source.options["--source"] == "pypi"
    assert "torch==2.2.1" in cells("torch>=2.2,<2.3")[1].source.pypi
    assert cells("ujson==5.11.0", source="conda")[0].source.conda == ("ujson ==5.11.0",)


def test_cpython_is_a_target_by_patch_release(cells):
    assert [cell.source.python for cell in cells("python>=3.12.5,<3.12.8")] == ["3.12.5", "3.12.6", "3.12.7"]
    (free,) = cells("python==3.13.5t")
    assert (free.release.package, free.source.python) == ("python-freethreading", "3.13.5t")
    older, newer = cells(pythons=("3.12.6", "3.11"))
    assert (older.release.package, older.release.version[:5], newer.release.version) == ("python", "3.11.", "3.12.6")


def test_patch_releases_under_one_target_keep_rows_of_their_own(cells):
    assert len({cell.source.variant for cell in cells("six==1.16.0", pythons=("3.12.6", "3.12.7", "3.12"))}) == 3


@pytest.mark.parametrize(
    ("targets", "pythons", "message"),
    [
        ((), ("3.12.99",), "no build of Python 3.12.99"),
        ((), ("3.12t",), "no free-threaded build"),
        (("python==3.12.6",), ("3.11",), "already says which Python"),
        (("old.txt",), (), "old.txt is a file, not a target"),
        (("uv.lock",), (), "uv.lock is a file, not a target"),
    ],
)
def test_mistakes_are_named(cells, targets, pythons, message):
    with pytest.raises(UsageError, match=message):
        cells(*targets, pythons=pythons)
