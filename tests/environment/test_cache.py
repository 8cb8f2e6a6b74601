import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from leakmatrix.catalogue.specs import Recipe
from leakmatrix.environment.backends.choice import choose_backend
from leakmatrix.environment.cache.budget import prune_downloads
from leakmatrix.environment.cache.entries import disk_use
from leakmatrix.environment.solving.lock import cached_locks, lock_name, write_lock
from leakmatrix.environment.solving.solver import lock_for
from leakmatrix.errors import BuildFailed, UsageError
from msgspec.structs import replace

BUILD_AND_DIE = """
import os
from leakmatrix.catalogue.specs import Recipe
from leakmatrix.environment.backends.choice import choose_backend
recipe = Recipe(name="six-1.16.0-py3.10", python="3.10", pypi=("six==1.16.0",))
with choose_backend("local", print).prepare(recipe, lambda text: "PyPI" in text and os.kill(os.getpid(), 9)):
    pass
"""


@pytest.fixture
def six_lock(six):
    return lock_for(six, print)


@pytest.fixture
def locked(six, six_lock, own_cache):
    """An empty cache, but for the lock."""
    write_lock(cached_locks() / lock_name(six), six_lock)
    return six


def folders(cache):
    return list(cache.glob("environments/*/"))


def test_a_killed_build_never_counts_and_is_removed_at_the_next_start(locked, own_cache, evaluate):
    backend = choose_backend("local", print)
    assert subprocess.run([sys.executable, "-c", BUILD_AND_DIE]).returncode == -9
    assert folders(own_cache)
    assert not backend.is_built(locked)

    choose_backend("local", print)
    assert not folders(own_cache)

    said = []

    def use(_):
        with choose_backend("local", print).prepare(locked, said.append) as environment:
            return (environment.prefix / "lib/python3.10/site-packages/six.py").stat().st_nlink

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(use, range(4))) == [2] * 4
    assert sum("PyPI" in text for text in said) == 1


@pytest.mark.parametrize("part", ["interpreter", "pypi"])
def test_a_file_with_another_hash_is_refused(part, locked, six_lock, own_cache):
    pins = getattr(six_lock, part)
    write_lock(cached_locks() / lock_name(locked), replace(six_lock, **{part: pins | {min(pins): "0" * 64}}))
    with pytest.raises(BuildFailed) as failure, choose_backend("local", print).prepare(locked, print):
        pass
    assert "mismatch" in failure.value.log.lower()
    assert not folders(own_cache)


def test_a_failing_conda_mirror_builds_nothing(locked, own_cache, server, monkeypatch):
    server.status = 403
    monkeypatch.setenv("CONDA_CHANNEL_ALIAS", f"http://someone:hunter2@{server.address}")
    with pytest.raises(BuildFailed, match="could not download") as failure:
        choose_backend("local", print).prepare(locked, print).__enter__()
    assert "hunter2" not in failure.value.log
    assert server.requests[0][0].startswith("/conda-forge/")
    assert not folders(own_cache)


@pytest.mark.slow
def test_the_budget_evicts_the_least_recently_used_and_clean_takes_only_ours(
    own_cache, wheel, cli, evaluate, monkeypatch
):
    monkeypatch.setattr("leakmatrix.environment.cache.budget.EVICT_DOWN_TO", 1)
    size = 10 << 20
    used, stale, new = (
        Recipe(name=name, python="3.10", wheel_files=(str(wheel(name, padding=size)),))
        for name in ("used", "stale", "new")
    )
    roomy = choose_backend("local", print)
    for recipe in (used, stale, used):
        with roomy.prepare(recipe, print):
            pass
    prune_downloads()
    budget = disk_use(own_cache) + size // 2
    tight = choose_backend("local", print, disk_budget=budget)
    with tight.prepare(new, print) as environment:
        assert [tight.is_built(recipe) for recipe in (used, stale, new)] == [True, False, True]
        assert disk_use(own_cache) <= budget

        mine = [own_cache / name for name in ("notes.txt", "environments/notes.txt", "locks/notes.json")]
        for path in mine:
            path.write_text("mine")
        assert "1 in use" in cli("clean").stdout
        assert folders(own_cache) == [environment.prefix]
        assert evaluate(environment, "ssl.HAS_SNI", "import ssl")

    assert cli("clean").status == 0
    assert disk_use(own_cache) < 1 << 20
    assert all(path.read_text() == "mine" for path in mine)


@pytest.mark.parametrize("text", ["plenty", "-1", "nan", "inf", "20 GB"])
def test_a_budget_that_is_no_number_is_refused(text, monkeypatch):
    monkeypatch.setenv("LEAKMATRIX_DISK_BUDGET_GB", text)
    with pytest.raises(UsageError, match="LEAKMATRIX_DISK_BUDGET_GB"):
        choose_backend("local", print)


def test_a_cache_that_cannot_be_written_is_refused(own_cache):
    own_cache.write_text("a file")
    with pytest.raises(UsageError, match="cannot be written"):
        choose_backend("local", print)
