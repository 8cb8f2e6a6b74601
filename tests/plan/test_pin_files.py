import re
import subprocess
import sys

import pytest
from leakmatrix.errors import UsageError
from leakmatrix.plan.pinned import BaseEnvironment
from leakmatrix.plan.pins.installable import read_installable
from uv import find_uv_bin

from benchmarks.local_index import local_index

PROJECT = """
[project]
name = "shop"
version = "1"
requires-python = ">=3.11"
dependencies = ["web", "winonly; sys_platform == 'win32'"]
optional-dependencies.more = ["spare"]
"""
POETRY = """
[[package]]
name = "Core"
version = "1"
groups = ["main"]

[[package]]
name = "spare"
version = "1"
optional = true

[[package]]
name = "web"
version = "1"

[[package]]
name = "winonly"
version = "1"
markers = "sys_platform == \\"win32\\""

[metadata]
lock-version = "2.1"
python-versions = "^3.11"
content-hash = "0"
"""


@pytest.fixture(scope="module")
def locks(tmp_path_factory):
    """One project in each format; all but Poetry's are written by the real uv. The index's address comes first."""
    folder = tmp_path_factory.mktemp("project")
    (folder / "pyproject.toml").write_text(PROJECT)
    (folder / "poetry.lock").write_text(POETRY)
    with local_index() as index:
        index.add("web", "1", needs=["core"], day="2024-06-01")
        for name in ("core", "winonly", "spare"):
            index.add(name, "1", day="2024-06-01")
        for words in (["lock"], ["export", "-o", "pylock.toml"], ["export", "-o", "requirements.txt"]):
            options = ["--default-index", index.url, "--python", sys.executable, "--no-cache", "--no-config"]
            subprocess.run([find_uv_bin(), *words, *options], cwd=folder, check=True, capture_output=True)
        yield index.url, folder


@pytest.fixture
def read(locks, tmp_path, monkeypatch):
    monkeypatch.setenv("UV_DEFAULT_INDEX", locks[0].replace("//", "//me:hunter2@"))
    monkeypatch.setenv("LEAKMATRIX_CACHE", str(tmp_path / "cache"))

    def read_changed(name, change=lambda text: text, encoding="utf-8"):
        (tmp_path / "old").write_bytes(change((locks[1] / name).read_text()).encode(encoding))
        return BaseEnvironment(read_installable(tmp_path / "old"))

    return read_changed


def requirements(base):
    return sorted(pin.requirement for pin in base.pins_on(base.best_python()))


@pytest.mark.parametrize("name", ["requirements.txt", "pylock.toml", "uv.lock", "poetry.lock"])
def test_each_format_gives_the_same_pins_under_any_name(read, name):
    assert requirements(read(name)) == ["core==1", "web==1"]
    assert requirements(read(name, lambda text: text.replace("\n", "\r\n"), "utf-8-sig")) == ["core==1", "web==1"]
    assert read(name).best_python() == "3.12"  # the newest at the date of its pins


@pytest.mark.parametrize("name", ["requirements.txt", "pylock.toml", "uv.lock"])
def test_a_file_that_powershell_wrote_is_read(read, name):
    assert requirements(read(name, encoding="utf-16")) == ["core==1", "web==1"]


@pytest.mark.parametrize("name", ["uv.lock", "poetry.lock"])
def test_a_lock_cut_anywhere_is_refused_or_whole(read, locks, name):
    whole = (locks[1] / name).read_text()
    for length in range(whole.index("]]"), len(whole), 13):
        try:
            base = read(name, lambda text, length=length: text[:length])
        except UsageError:
            continue
        assert requirements(base) == ["core==1", "web==1"], length


def swap(old, new):
    return lambda text: text.replace(old, new, 1)


def source(text):
    return swap('groups = ["main"]', f"[package.source]\n{text}")


PRIVATE = "https://me:hunter2@packages.example/hunter2/simple"


@pytest.mark.parametrize(
    ("name", "change", "message"),
    [
        ("uv.lock", swap("version = 1", "version = 2"), "version is 2, and this leakmatrix reads 1"),
        ("pylock.toml", swap('"1.0"', '"2.0"'), "lock-version is 2.0"),
        ("poetry.lock", swap('"2.1"', '"3.0"'), "lock-version is 3.0"),
        ("pylock.toml", lambda text: text[: text.index("sha256")], "cut off or damaged in or after the entry for core"),
        ("pylock.toml", lambda text: text[: text.index("wheels")], "entry core"),
        ("poetry.lock", lambda text: text[: text.index("[metadata]")], "cut off in or after the entry for winonly"),
        (
            "uv.lock",
            lambda text: re.sub(
                r"registry = .*(\n)wheels = [^]]*]", rf'git = "{PRIVATE}#{"a" * 40}" }}', text, count=1
            ),
            "core comes from a git source",
        ),
        (
            "uv.lock",
            swap("registry = ", f'registry = "{PRIVATE}", x = '),
            "core comes from the index packages.example,",
        ),
        ("poetry.lock", source(f'type = "legacy"\nurl = "{PRIVATE}"'), "core comes from the index packages.example,"),
        ("poetry.lock", source('type = "file"\nurl = "../core.whl"'), "core comes from a path source"),
        ("poetry.lock", swap('"web"', '"web\\n--index-url x"'), "name is invalid"),
        ("requirements.txt", lambda _: f"web==1\ncore @ git+{PRIVATE}", "line 2: core comes from a git source"),
        (
            "requirements.txt",
            lambda _: "web==1\n./libs/core-1-py3-none-any.whl",
            "line 2: core comes from a path source",
        ),
        ("requirements.txt", lambda _: f"-i {PRIVATE}\nweb==1", "line 1: names the index packages.example,"),
        ("requirements.txt", lambda _: f"--indx {PRIVATE}", "line 1: .* is not a requirement"),
        ("requirements.txt", lambda _: "web==1\ncore==7", "line 2: the package index has no core 7"),
        ("requirements.txt", lambda _: "@EXPLICIT\nhttps://x/linux-64/a-1-0.conda", "lists conda packages"),
        ("requirements.txt", lambda _: '{"default": {', "JSON, but not a whole Pipfile.lock"),
        ("requirements.txt", lambda _: "# nothing", "lists no packages"),
    ],
)
def test_what_cannot_be_installed_is_named_without_its_credentials(read, name, change, message):
    with pytest.raises(UsageError, match=message) as refusal:
        requirements(read(name, change))
    assert "hunter2" not in f"{refusal.value} {refusal.value.advice}"


def test_a_file_with_no_index_named_is_known_by_its_hash(read):
    def unnamed(text):
        return "".join(line for line in text.splitlines(keepends=True) if not line.startswith("index = "))

    assert requirements(read("pylock.toml", unnamed)) == ["core==1", "web==1"]
    with pytest.raises(UsageError, match="which is not configured"):
        read("pylock.toml", lambda text: unnamed(text).replace('sha256 = "', 'sha256 = "00'))


@pytest.mark.parametrize(
    ("name", "change", "python"),
    [
        (
            "requirements.txt",
            lambda text: f"# This file is autogenerated by pip-compile with Python 3.9\n{text}",
            "3.9",
        ),
        ("requirements.txt", lambda text: f"python==3.12.6\n{text}", "3.12.6"),
        ("uv.lock", swap(">=3.11", "==3.11.4"), "3.11.4"),
        ("poetry.lock", swap("^3.11", "~3.10"), "3.10"),
    ],
)
def test_the_file_can_say_which_python(read, name, change, python):
    assert read(name, change).best_python() == python


def test_the_newest_python_can_be_asked_for(read):
    assert read("uv.lock", swap(">=3.11", ">=3.15")).best_python() == "3.15"
