"""`hunt --base`, on a uv project with a `src` layout and one old leak."""

import os
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
import yaml
from uv import find_uv_bin

from benchmarks.local_index import local_index

PROJECT = """
[project]
name = "shop"
version = "1"
requires-python = "==3.12.*"
dependencies = ["lm-parser=={parser}", "lm-beside=={beside}"]

[dependency-groups]
test = ["pytest==8.3.3"]

[build-system]
requires = ["uv_build"]
build-backend = "uv_build"
"""
SHOP = """
from lm_parser import parse

AUDIT = []

def audit():
    AUDIT.append(bytes(5_000_000))
"""
TESTS = """
import shop

def test_parse():
    shop.parse()

def test_nothing():
    pass
"""
LOSES = "import ctypes\ndef parse(): ctypes.CDLL(None).malloc(5000)"


@pytest.fixture(scope="module")
def index():
    with local_index() as served:
        for version in "1234":
            served.add("lm-parser", version, LOSES if version > "2" else "def parse(): pass")
            served.add("lm-beside", version)
        yield served


@pytest.fixture
def shop(index, cli, write, tmp_path, monkeypatch):
    monkeypatch.setenv("UV_INDEX", index.url)

    class Shop:
        def run(self, *words):
            variables = os.environ | {"UV_SYSTEM_CERTS": "1", "UV_PYTHON_DOWNLOADS": "never"}
            return subprocess.check_output(words, cwd=tmp_path, env=variables, text=True, timeout=120)

        def lock(self, parser, beside):
            """For the Python that runs this, since uv locks only for one that it finds."""
            python = "{}.{}".format(*sys.version_info)
            write("pyproject.toml", PROJECT.format(parser=parser, beside=beside).replace("3.12", python))
            self.run(find_uv_bin(), "lock", "-q", "--python", sys.executable)

        def commit(self):
            self.run("git", "add", "-A")
            self.run("git", "-c", "user.name=x", "-c", "user.email=x@example.org", "commit", "-qm", "base")

        def hunt(self, *options, base="main"):
            return cli("hunt", "--base", base, "--tests", "tests", "--backend", "local", *options)

    for folder in ("src/shop", "tests"):
        (tmp_path / folder).mkdir(parents=True)
    write("src/shop/__init__.py", SHOP)
    write("tests/test_shop.py", TESTS)
    made = Shop()
    made.run("git", "init", "-q", "-b", "main")
    made.lock(1, 1)
    made.commit()
    return made


def probes(leaks):
    return [each["new"]["probe"].partition("::")[2] for each in leaks]


@pytest.mark.slow
def test_a_harmless_update_passes_beside_an_old_leak_and_writes_only_its_results(shop, write):
    write("tests/test_audit.py", "import shop\ndef test_audit(): shop.audit()")
    shop.commit()
    shop.lock(2, 4)
    done = shop.hunt("--json")
    assert (done.status, done.json["screened"], done.json["new_leaks"]) == (0, 3, []), done.stderr
    assert probes(done.json["inherited_leaks"]) == ["test_audit"]
    changed = shop.run("git", "status", "--porcelain", "--ignored").split()[1::2]
    assert {name.partition("/")[0] for name in changed} == {"pyproject.toml", "uv.lock", "leakmatrix-results"}


@pytest.mark.slow
def test_a_new_holder_passes_if_it_is_allowed(shop, write):
    write("tests/test_audit.py", "import shop\ndef test_audit(): shop.AUDIT.append(bytes(500))")
    done = shop.hunt("--allow", "shop.AUDIT", "--json")
    assert (done.status, done.json["new_leaks"]) == (0, []), done.stderr
    assert [each["holder"] for cell in done.json["cells"] for each in cell["findings"]] == ["shop.AUDIT[...]"]


@pytest.mark.slow
def test_an_old_suspect_unlike_any_that_was_judged_leaves_no_answer(shop, write):
    write("tests/test_audit.py", "import shop\ndef test_audit(): shop.audit()")
    write("tests/test_lose.py", f"{LOSES}\ndef test_lose(): parse()")
    shop.commit()
    shop.lock(2, 4)
    done = shop.hunt("--limit", 1)
    assert (done.status, "could hide in 1 suspect" in done.stdout) == (125, True), done.stdout + done.stderr


def test_a_new_leak_is_blamed_on_the_first_bad_release_of_its_pin(shop):
    shop.lock(4, 1)
    done = shop.hunt("--json")
    assert (done.status, probes(done.json["new_leaks"])) == (1, ["test_parse"]), done.stderr
    assert done.json["culprits"] == [{"package": "lm-parser", "good": "1", "bad": "4", "first_bad": "3"}]


@pytest.mark.slow
@pytest.mark.parametrize("base", ["main", "old.lock"])
def test_every_printed_command_runs(shop, cli, tmp_path, base):
    (tmp_path / "old.lock").write_text((tmp_path / "uv.lock").read_text())
    shop.lock(3, 2)
    plain = cli("hunt", "-r", "uv.lock", "--with", ".", "--tests", "tests", "--backend", "local")
    lines = (shop.hunt(base=base).stdout + plain.stdout).splitlines()
    commands = [shlex.split(line)[1:] for line in dict.fromkeys(lines) if line.startswith("   leakmatrix ")]
    assert {words[0] for words in commands} == {"explain", "bisect"}
    for words in commands:
        if base != "main" and shlex.join(words) in plain.stdout:
            continue  # the other case runs it
        done = cli(*words)
        assert ("lm-parser==2" if words[0] == "bisect" else "leak") in done.stdout, (words, done.stderr)


@pytest.mark.slow
@pytest.mark.parametrize("beside", [1, 2])
def test_a_leak_in_the_changes_own_code_blames_no_pin_even_in_a_slow_test(shop, write, tmp_path, beside):
    write("tests/test_shop.py", "import shop, time\ndef test_slow(): time.sleep(0.03); shop.parse()")
    shop.commit()
    write("src/shop/__init__.py", LOSES)
    shop.lock(1, beside)
    shop.run("git", "fetch", "-q", ".", "main")
    done = shop.hunt("--slow", 0.01, "--with", tmp_path, base="FETCH_HEAD")
    assert (done.status, "it came with the change's own code" in done.stdout) == (1, True), done.stdout + done.stderr


def test_the_action_fetches_the_base_of_a_shallow_clone_and_has_no_answer_if_much_is_unscreened(shop, write, tmp_path):
    write("tests/test_once.py", "SEEN = []\ndef test_once():\n    assert not SEEN\n    SEEN.append(1)")
    shop.run("git", "checkout", "-qb", "change")
    shop.commit()
    shop.run("git", "clone", "-q", "--depth=1", tmp_path.as_uri(), "runner/checkout")
    runner = tmp_path / "runner"
    (runner / "leakmatrix").symlink_to(sys.prefix)
    script = yaml.safe_load(Path(__file__).parents[2].joinpath("action.yml").read_text())["runs"]["steps"][-1]["run"]
    variables = {"RUNNER_TEMP": runner, "GITHUB_STEP_SUMMARY": runner / "summary", "GITHUB_OUTPUT": runner / "output"}
    variables |= {"TESTS": "tests", "BASE": "main", "OPTIONS": "--backend local\n--limit 2"}
    command = ["bash", "-eo", "pipefail", "-c", script]
    done = subprocess.run(command, cwd=runner / "checkout", env=os.environ | variables, timeout=400)
    summary = (runner / "summary").read_text()
    assert (done.returncode, (runner / "output").read_text()) == (125, "status=125\n")
    assert summary.startswith("## leakmatrix: No answer\n\n    Screened 2 tests") and " 33.3% " in summary


def test_a_base_that_does_not_exist_is_refused_before_anything_is_built(shop):
    done = shop.hunt(base="mian")
    assert (done.status, "neither a file nor a commit" in done.stderr) == (2, True)
