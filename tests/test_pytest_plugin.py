import os
import subprocess
import sys

import pytest

LOSES = "import ctypes\nlose = lambda: ctypes.CDLL(None).malloc(5000)\n"


@pytest.fixture
def run(tmp_path):
    def run_pytest(*options, plugins=()):
        """Only with the plugins that are named, since each slows every start."""
        loaded = [f"-p{name}" for name in ("leakmatrix", *plugins)]
        variables = os.environ | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
        command = [sys.executable, "-m", "pytest", "-q", *loaded, *options]
        return subprocess.run(command, cwd=tmp_path, env=variables, capture_output=True, text=True, timeout=400)

    return run_pytest


def test_it_fails_a_leak_and_a_test_with_no_answer_under_the_sessions_options(run, write, tmp_path):
    (tmp_path / "qa").mkdir()
    write("qa/conftest.py", "def pytest_addoption(parser): parser.addoption('--big', action='store_true')")
    source = """
        SEEN = set()

        def test_leaks_with_the_option(request, subtests):
            for number in range(3):
                with subtests.test(number=number):
                    request.config.getoption("big") and lose()

        def test_passes_once():
            assert not SEEN, "it was seen before"
            SEEN.add(1)

        @pytest.mark.no_leakmatrix
        def test_exempt():
            lose()
    """
    write("qa/test_app.py", f"import pytest\n{LOSES}{write('source', source).read_text()}")
    assert run("qa", "--big").returncode == 0
    done = run("qa", "--big", "--leakmatrix", "--junitxml=junit.xml")
    assert "Leak: 1. No leak: 0. No answer: 1. Left out: 1." in done.stdout
    assert "2 failed, 1 passed" in done.stdout and "it was seen before" in done.stdout
    assert (done.returncode, (tmp_path / "junit.xml").read_text().count("<failure")) == (1, 2)


def test_it_fails_a_session_in_which_it_checked_nothing(run, write):
    write("test_app.py", "import pytest\ndef test_skipped(): pytest.skip()")
    done = run("--leakmatrix")
    assert (done.returncode, "had no test to check" in done.stdout) == (1, True)
    assert run("--leakmatrix", "--collect-only").returncode == 0


def test_it_works_with_xdist_timeout_and_coverage(run, write, tmp_path):
    write("test_app.py", f"import pytest\n{LOSES}@pytest.mark.xdist_group('g')\ndef test_grouped(): lose()")
    options = ("-n1", "--dist=loadgroup", "--timeout=1", "--cov=.", "--cov-report=", "--leakmatrix")
    done = run(*options, plugins=("xdist", "timeout", "pytest_cov"))
    assert "Leak: 1. No leak: 0. No answer: 0." in done.stdout
    assert done.returncode == 1


def test_the_session_keeps_its_database_even_with_no_sandbox(run, write):
    write("pytest.ini", "[pytest]\nDJANGO_SETTINGS_MODULE = settings")
    database = {"ENGINE": "django.db.backends.sqlite3", "NAME": "db.sqlite3", "TEST": {"NAME": "test_db.sqlite3"}}
    write("settings.py", f"INSTALLED_APPS = ['django.contrib.contenttypes']\nDATABASES = {{'default': {database}}}")
    source = """
        import ctypes, pytest
        from django.contrib.contenttypes.models import ContentType

        @pytest.mark.django_db
        @pytest.mark.parametrize("model", ["first", pytest.param("second", marks=pytest.mark.no_leakmatrix)])
        def test_writes(model):
            ctypes.CDLL(None).malloc(50_000)  # a leak is the quickest answer
            ContentType.objects.create(app_label="shop", model=model)
    """
    write("test_db.py", source)
    done = run("--leakmatrix", "--leakmatrix-no-sandbox", plugins=("django",))
    assert "Leak: 1. No leak: 0. No answer: 0. Left out: 1." in done.stdout
    assert "1 failed, 1 passed" in done.stdout
