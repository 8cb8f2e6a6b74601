import subprocess
import sys
from importlib import metadata

import pytest

from matrix.analysis.audit import audit
from matrix.analysis.overview import Overview
from matrix.analysis.pins import pins_in
from matrix.errors import UsageError
from matrix.plan.pins.files import MOST_BYTES
from matrix.plan.pins.model import Pin
from tests.report.scripted import cell, history, saved


@pytest.mark.parametrize(
    ("text", "name", "version"),
    [
        ("\ufeffDemo == 1.1.0  # why\r\n\r\n", "demo", "1.1.0"),
        ("demo[a,b]==1.1.0 ; python_version < '3'", "demo", "1.1.0"),
        ("demo==1.1.0 \\\r\n  --hash=sha256:aa \\\r\n  --hash=sha256:bb\r\n  # via x", "demo", "1.1.0"),
        ("--index-url https://example.org/simple\n--pre\n\tdemo===1.1.0", "demo", "1.1.0"),
        ("# a comment \\\ndemo==1.1.0+cpu", "demo", "1.1.0+cpu"),
        ("demo>=1,==1.1.0", "demo", "1.1.0"),
        ("demo>=1.1", "demo", None),
        ("demo==1.*", "demo", None),
        ("demo @ https://example.org/demo-1.1.0%2Bcpu-py3-none-any.whl#sha256=aa", "demo", "1.1.0+cpu"),
        ("demo @ file:///build/work", "demo", None),
        ("wheels/demo-1.1.0-py3-none-any.whl", "demo", "1.1.0"),
        ("-e git+https://me:secret@example.org/x.git@main#egg=demo", "demo", None),
        ("https://me:secret@example.org/", "example.org", None),
        ("-e .", ".", None),
    ],
)
def test_lines_as_people_write_them(tmp_path, text, name, version):
    (tmp_path / "r.txt").write_bytes(text.encode())
    assert pins_in(tmp_path / "r.txt") == [Pin(name=name, version=version)]


def test_includes_are_followed_from_their_own_folder_and_may_loop(tmp_path, write):
    (tmp_path / "more").mkdir()
    write("more/base.txt", "-r ../r.txt\n--constraint=pins.txt")
    write("more/pins.txt", "demo==1.1.0")
    pins = pins_in(write("r.txt", "demo\n-r more/base.txt"))
    assert [(one.version, one.status) for one in audit(pins, Overview(history("cL")))] == [("1.1.0", "leak")]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"a==1\ndemo=1.1.0", "line 2: 'demo=1.1.0' is not a requirement"),
        (b"-r absent.txt", "absent.txt: No such file"),
        (b"-r https://example.org/r.txt", "includes a URL"),
        ("demo==1".encode("utf-16-le"), "not UTF-8"),
        (b"demo==1 # caf\xe9", "not UTF-8"),
        (b"#" * (MOST_BYTES + 1), "larger than the limit"),
    ],
    ids=lambda value: value[:12],
)
def test_a_bad_file_is_refused_with_the_cause(tmp_path, content, message):
    (tmp_path / "r.txt").write_bytes(content)
    with pytest.raises(UsageError, match=message):
        pins_in(tmp_path / "r.txt")


@pytest.mark.parametrize(
    ("version", "status"),
    [
        *(("1.1", "leak"), ("v1.1.0+cpu", "leak"), ("1.0.0", "no_leak_seen")),
        *(("1.1.1", "untested"), ("1.1.0.post1", "untested"), ("1.3.0", "untested"), (None, "untested")),
    ],
)
def test_only_a_measured_release_gets_a_verdict(version, status):
    [audited] = audit([Pin(name="DEMO", version=version)], Overview(history("cLL?c")))
    assert audited.status == status


def test_a_community_build_is_found_by_the_name_that_installs_it():
    overview = Overview([cell("2018 R5", "leak", package="openvino", order="2018.5", community="someone")])
    [audited] = audit([Pin(name="opencv_python_inference_engine", version="4.0.1.3")], overview)
    assert audited.status == "leak"
    assert "community build" in audited.summary


def test_the_command_names_the_operation_and_the_way_out(cli, tmp_path, write):
    results = saved(tmp_path / "results", history("cLLc", operation="empty array"))
    done = cli("audit", write("r.txt", "demo==1.1.0\nother==2"), "--results", results)
    assert done.status == 1
    assert "Loses 38 B per empty array. Not in 1.3.0, nor in 1.0.0." in done.stdout
    assert "Untested, with no results for any release: other 2." in done.stdout
    assert cli("audit", write("r.txt", "demo==1.3.0"), "--results", results).status == 0


def test_without_a_file_this_environment_is_audited(cli, tmp_path):
    results = saved(tmp_path / "results", [cell(metadata.version("click"), "leak", package="click")])
    done = cli("audit", "--results", results, "--json")
    assert [one["package"] for one in done.json["packages"] if one["status"] == "leak"] == ["click"]


def test_pins_can_come_through_a_pipe_and_the_build_is_named():
    command = [sys.executable, "-m", "matrix", "audit", "/dev/stdin"]
    done = subprocess.run(command, input="torch==1.7.1\n", capture_output=True, text=True)
    assert done.returncode == 1
    assert "Build measured: conda-forge." in done.stdout
