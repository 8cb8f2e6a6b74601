import pytest

CONFTEST = """
    import pytest

    @pytest.fixture(scope="session")
    def shared():
        return []

    @pytest.fixture
    def fresh(shared):
        assert not shared
        shared.append(1)
        yield bytearray(1000)
        shared.clear()
"""
TESTS = """
    import ctypes, logging, warnings, pytest

    def test_noisy(fresh, caplog, capsys, tmp_path, monkeypatch, record_property, request):
        print("x" * 200)
        logging.getLogger("app").warning("y" * 200)
        warnings.warn("z" * 200)
        monkeypatch.setenv("NAME", "value")
        record_property("key", "v" * 200)
        (tmp_path / "file").write_text("text")

    class TestGroup:
        @pytest.mark.parametrize("size", [500, 900])
        def test_loses(self, fresh, size):
            ctypes.CDLL(None).malloc(size)

    def test_fails():
        assert 1 + 1 == 3, "arithmetic is off"

    def test_subtest_fails(subtests):
        with subtests.test("first"):
            assert 1 + 1 == 3

    class TestFresh:
        @pytest.fixture(autouse=True)
        def prepared(self):
            assert not hasattr(self, "used")
            self.used = True

        def test_instance(self, subtests):
            assert self.used
            with subtests.test("skipped"):
                pytest.skip()

    @pytest.mark.skip(reason="needs a GPU")
    def test_skipped():
        pass
"""


@pytest.fixture
def project(write, tmp_path):
    (tmp_path / "tests").mkdir()
    write("conftest.py", CONFTEST)
    write("tests/test_app.py", TESTS)


@pytest.mark.parametrize("name", ["test_noisy", "TestFresh::test_instance"])
def test_what_pytest_keeps_is_not_the_tests_leak(cli, project, name):
    cell = cli("check", f"tests/test_app.py::{name}", "--json").json
    assert cell["verdict"] in ("clean", "bounded", "deferred"), cell["reason"]


@pytest.mark.slow
def test_a_test_runs_with_its_conftest_and_parameter_on_both_back_ends(cli, project, backend):
    name = "tests/test_app.py::TestGroup::test_loses[900]"
    (cell,) = cli("run", "ujson==5.4.0", "--probe", name, "--backend", backend, "--json").json["cells"]
    assert (cell["probe"], cell["evidence"]) == (name, "lost"), cell["reason"]
    assert cell["bytes_per_step"] == pytest.approx(912, rel=0.2)


@pytest.mark.parametrize(
    ("name", "verdict", "words"),
    [
        ("test_fails", "error", "The test failed: AssertionError: arithmetic is off"),
        ("test_subtest_fails", "error", "The test failed"),
        ("test_skipped", "unavailable", "needs a GPU"),
        ("test_absent", "error", "no test named test_absent"),
        ("TestGroup", "error", "is 2 tests; name one, such as TestGroup::test_loses[500]"),
    ],
)
def test_a_test_that_cannot_be_repeated_says_why(cli, project, name, verdict, words):
    cell = cli("check", f"tests/test_app.py::{name}", "--json", "--include-source").json
    assert (cell["verdict"], words in cell["reason"]) == (verdict, True), cell["reason"]
