import shlex
import signal
import textwrap

import pytest
from distributed import LocalCluster

from tests.running.helpers import eventually, start

LIBRARY = """
    import ctypes

    HISTORY = []

    def remember():
        HISTORY.append(bytes(40_000_000))

    def lose():
        ctypes.pythonapi.Py_IncRef(ctypes.py_object(object()))
"""
HOSTILE = """
    import ctypes, functools, itertools, logging, os, time, unittest, warnings, pytest

    calls, numbers = itertools.count(), itertools.count()

    def test_crashes():
        ctypes.string_at(0)

    def test_slow():
        time.sleep(0.3)

    def test_fails():
        assert 1 == 2

    def test_only_once():
        assert next(calls) == 0

    def test_exits_pytest():
        pytest.exit("enough")

    def test_skipped():
        pytest.skip("needs a GPU")

    def test_moves_away():
        os.chdir("/")

    def test_reads_its_own_file():
        open("tests/test_hostile.py").close()

    def test_noisy(caplog, capsys, tmp_path, monkeypatch):
        print("x" * 200)
        logging.getLogger("app").warning("y" * 200)
        warnings.warn("z" * 200)
        monkeypatch.setenv("NAME", "value")
        (tmp_path / "file").write_text("text")

    @functools.lru_cache(20)
    def cached(number):
        return bytes(1000)

    def test_fills_a_cache():
        cached(next(numbers))

    class TestOldStyle(unittest.TestCase):
        def test_adds(self):
            self.assertEqual(1 + 1, 2)
"""
PLAIN = "import pytest\n\n@pytest.mark.parametrize('n', range(20))\ndef test_number(n):\n    assert n < 20\n"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")  # ours would triple each start
    (tmp_path / "tests").mkdir()


def test_a_test_that_cannot_be_screened_costs_only_itself(cli, write):
    write("tests/test_hostile.py", HOSTILE)
    write("tests/test_imports_nothing.py", "import no_such_module")
    write("tests/test_kills_collection.py", "import os\nos._exit(3)")
    write("tests/test_plain.py", PLAIN)
    outcome = cli("hunt", "--tests", "tests", "--json")
    found = outcome.json
    skipped = {each["probe"].rpartition("::")[2]: each for each in found["skipped"]}
    assert {name: each["kind"] for name, each in skipped.items()} == {
        "test_crashes": "crashed",
        "test_fails": "failed",
        "test_only_once": "unrepeatable",
        "test_exits_pytest": "crashed",
        "test_skipped": "skipped",
        "tests/test_imports_nothing.py": "unreadable",
        "tests/test_kills_collection.py": "unreadable",
    }
    assert "SIGSEGV" in skipped["test_crashes"]["reason"]
    assert "no_such_module" in skipped["tests/test_imports_nothing.py"]["reason"]
    assert (found["screened"], [cell["probe"] for cell in found["cells"]], outcome.status) == (26, [], 125)


@pytest.mark.slow
def test_leaks_with_one_holder_are_one_finding_and_the_tests_own_is_told_apart(cli, write, tmp_path):
    write("shop.py", LIBRARY)
    write(
        "tests/test_shop.py",
        """
        from shop import HISTORY, remember

        SEEN = []

        def test_order():
            remember()  # words that only the source has

        def test_refund():
            remember()

        def test_return():
            remember()

        def test_collects():
            SEEN.append(bytes(40_000_000))
        """,
    )
    outcome = cli("hunt", "--tests", "tests", "--limit", 2, "--json", "--markdown", "report.md")
    library, own = outcome.json["findings"]
    assert (library["kept_by"], library["holder"], len(library["probes"])) == ("library", "shop.HISTORY[...]", 2)
    assert (own["kept_by"], own["probes"]) == ("test", ["tests/test_shop.py::test_collects"])
    assert outcome.json["unjudged"] == {"tests/test_shop.py::test_return": "tests/test_shop.py::test_order"}
    assert outcome.status == 1
    report = (tmp_path / "report.md").read_text()
    assert "HISTORY" in report and "SEEN" not in report
    assert not any(b"only the source" in path.read_bytes() for path in tmp_path.glob("leakmatrix-results/**/*.*"))


@pytest.mark.slow
def test_an_installed_test_that_loses_32_bytes_is_found_and_its_command_runs(cli, write, tmp_path):
    (tmp_path / "site/shop/tests").mkdir(parents=True)
    write("site/shop/__init__.py", LIBRARY)
    write("site/shop/conftest.py", "import pytest\n\n@pytest.fixture\ndef given():\n    return 1")
    write("site/shop/tests/test_till.py", "import shop\n\ndef test_loses(given):\n    shop.lose()\n\n" + PLAIN)
    installed = {"PYTHONPATH": str(tmp_path / "site")}
    found = cli("hunt", "--tests", "shop", "--json", env=installed).json
    ((cell,), (finding,)) = found["cells"], found["findings"]
    assert (found["screened"], cell["probe"]) == (21, "shop.tests.test_till::test_loses")
    assert (cell["evidence"], cell["bytes_per_step"]) == ("lost", pytest.approx(32, abs=4))
    assert finding["site"] == ["shop/__init__.py:10"]
    assert shlex.split(finding["commands"][0]) == ["leakmatrix", "explain", "--probe", cell["probe"]]


def test_slow_tests_past_their_budget_leave_no_answer_and_no_value_is_stored(cli, write):
    write(
        "tests/test_two.py", "import time\ndef test_slow(): time.sleep(0.3)\ndef test_fails(): raise OSError('CANARY')"
    )
    write("tests/test_plain.py", PLAIN)
    write("tests/test_optional.py", "import pytest\npytest.importorskip('no_such_module')")
    done = cli("hunt", "--tests", "tests", "--slow", 0.25, "--slow-budget", 1, "--max-unscreened", 5, "--json")
    assert sorted(each["kind"] for each in done.json["skipped"]) == ["failed", "skipped", "slow"]
    assert (done.status, done.json["unscreened_share"]) == (125, pytest.approx(2 / 22))
    assert "CANARY" in done.stderr and "CANARY" not in done.stdout


def test_shards_and_jobs_screen_each_test_once(cli, write):
    write("tests/test_plain.py", PLAIN)
    counts = [
        cli("hunt", "--tests", "tests", "--shard", f"{part}/2", "-j", part, "--json").json["screened"]
        for part in (1, 2)
    ]
    assert sum(counts) == 20 and all(counts)


def test_a_cluster_screens_copies_of_the_tests_and_what_they_import(cli, write, tmp_path):
    write("shop.py", "")
    write("tests/test_where.py", f"import shop\n\ndef test_where():\n    assert {str(tmp_path)!r} not in shop.__file__")
    settings = {"host": "127.0.0.1", "dashboard_address": None, "processes": False, "protocol": "tcp"}
    with LocalCluster(n_workers=1, **settings) as cluster:
        found = cli("hunt", "--tests", "tests", "--scheduler", cluster.scheduler_address, "--json").json
    assert (found["screened"], found["skipped"]) == (1, [])


def test_an_interrupted_hunt_resumes_and_a_finished_one_starts_again(cli, write, tmp_path):
    source = """
        import os, time

        def test_first():
            open("ran", "w").close()

        def test_waits():
            open("waiting", "w").close()
            time.sleep(0 if os.path.exists("go") else 60)
    """
    write("tests/test_two.py", textwrap.dedent(source))
    arguments = ("hunt", "--tests", "tests", "--no-sandbox", "--resume", "--json")
    with start(tmp_path, *arguments) as hunt:
        eventually((tmp_path / "waiting").exists)
        hunt.send_signal(signal.SIGINT)
        hunt.communicate()
    assert hunt.returncode == 130
    (tmp_path / "ran").rename(tmp_path / "go")
    for is_run_again in (False, True):
        assert cli(*arguments).json["screened"] == 2
        assert (tmp_path / "ran").exists() == is_run_again


@pytest.mark.parametrize(
    ("arguments", "status", "words"),
    [
        ((), 2, "needs tests to run"),
        (("--operators",), 2, "need a TARGET"),
        (("--tests", "no/such/folder"), 2, "no such file or folder"),
        (("--tests", "no_such_module"), 3, "cannot be imported"),
        (("--tests", "tests"), 3, "no test file"),
    ],
)
def test_a_hunt_with_nothing_to_screen_says_why(cli, arguments, status, words):
    outcome = cli("hunt", *arguments)
    assert outcome.status == status and words in outcome.stderr
