import json
import shlex
import socket
from pathlib import Path

import pytest

from tests.running.helpers import SMALL

WORKLOADS = Path(__file__).parents[2] / "benchmarks/cases/workloads"
START = "import asyncio, ctypes, sys\nlose = lambda size=500: ctypes.CDLL(None).malloc(size)\n"


def check(cli, path, *options):
    return cli("check", path, "--json", *options).json


@pytest.mark.slow
def test_a_bug_reports_script_finds_its_release(cli, backend):
    done = cli(
        "run", "ujson==5.4.0", "ujson==5.12.0", "--probe", WORKLOADS / "loop_forever.py", "--backend", backend, "--json"
    )
    leak, fixed = done.json["cells"]
    assert (leak["verdict"], leak["evidence"], fixed["verdict"]) == ("leak", "lost", "clean")
    assert leak["bytes_per_step"] == pytest.approx(48, rel=0.1)
    assert "the loop on line 5" in leak["reason"]


def test_a_short_loop_in_main_outlives_its_range_and_names_its_holder(cli):
    done = cli("check", WORKLOADS / "loop_in_main.py", "--json")
    assert (done.json["holder"], done.json["samples"]["loop_line"]) == ("loop_in_main.HISTORY[...]", 15)
    assert (done.json["package"], done.json["version"]) == ("loop_in_main.py", "")


@pytest.mark.parametrize(
    "loop",
    [
        "rows = [1, 2, 3]\nfor step in range(3):\n    rows[step]\n    lose()",
        "rows = iter([1, 2, 3])\nfor _, row in enumerate(rows): lose()",
        "count = 0\nwhile count < 5:\n    count += 1\n    lose()\n    if count > 3: break",
        "def main():\n for i in range(9):\n  lose()\n  if i > 3: sys.exit()\n  if i > 2: return\nmain()",
        "while lose() is not None: pass",
        "async def rows():\n    yield 1\nasync def go():\n    async for _ in rows(): lose()\nasyncio.run(go())",
        "def step(size): lose(size)\nwhile True: step(500)",
        "print('no loop')\nlose()",
    ],
)
def test_every_pass_does_the_loops_work(cli, write, loop):
    cell = check(cli, write("repro.py", START + loop))
    assert (cell["verdict"], cell["bytes_per_step"]) == ("leak", pytest.approx(512, rel=0.1)), cell["reason"]


def test_a_loop_that_is_named_is_measured_though_a_function_is_never_called(cli, write):
    cell = check(cli, write("repro.py", START + "for _ in range(9): lose()\ndef plot(): pass"), "--loop", 3)
    assert (cell["verdict"], cell["bytes_per_step"]) == ("leak", pytest.approx(512, rel=0.1)), cell["reason"]


@pytest.mark.parametrize(
    ("source", "options", "words"),
    [
        ("def stpe(state): lose()", [], "defines no step"),
        ("print('ready')\ndef predict(batch): lose()", [], "never calls its predict()"),
        ("for _ in []: lose()", [], "made no pass of the loop on line 3"),
        ("if False:\n    while 1: lose()", [], "made no pass of the loop on line 4"),
        ("for _ in range(3): lose()", ["--loop", 1], "no loop starts on line 1. Loops start on lines 3"),
        ("for i in range(3):\n    1 / (i - 1)", [], "The script raised ZeroDivisionError on line 4"),
    ],
)
def test_a_script_that_cannot_be_repeated_is_an_error_that_says_why(cli, write, source, options, words):
    cell = check(cli, write("repro.py", START + source), *options)
    assert (cell["verdict"], words in cell["reason"]) == ("error", True), cell["reason"]


def test_the_reproduce_command_keeps_folder_loop_and_arguments(cli, write, tmp_path, backend):
    (tmp_path / "bug reports").mkdir()
    write("size.txt", "300")
    source = "size = int(open(sys.argv[2]).read())\nfor _ in range(3): lose(size)\nfor _ in range(3): pass"
    write("bug reports/repro.py", START + source)
    options = ("--loop", 4, "--backend", backend, "--json", "--include-source", "--", "--size", "size.txt")
    (cell,) = cli("run", SMALL, "--probe", "bug reports/repro.py", *options).json["cells"]
    assert cell["bytes_per_step"] == pytest.approx(320, rel=0.1), cell["reason"]
    _, verb, *rest = shlex.split(cell["command"])
    assert json.loads(cli(verb, "--json", "--resume", *rest).stdout)["cells"] == [cell]


@pytest.mark.slow
def test_a_python_2_script_saved_on_windows_runs(cli, tmp_path):
    source = "#!/usr/bin/env python\nimport ctypes\nfor i in range(10):\n\tprint i\n\tctypes.CDLL(None).malloc(500)\n"
    (tmp_path / "old.py").write_bytes(source.replace("\n", "\r\n").encode("utf-8-sig"))
    (cell,) = cli("run", SMALL, "--python", "2.7", "--probe", "old.py", "--backend", "local", "--json").json["cells"]
    assert (cell["verdict"], cell["bytes_per_step"]) == ("leak", pytest.approx(512, rel=0.1)), cell["reason"]


@pytest.mark.parametrize(
    ("source", "left"),
    [
        ("for name in names:\n    if True: sys.exit(0)\n    os.remove(name)", 25),
        ("def main():\n    for name in names:\n        if True: return\n        os.remove(name)\nmain()", 25),
        ("for name in names:\n    if name == '03.bak': break\n    os.remove(name)", 22),
        ("while len(names) > 20: os.remove(names.pop(0))", 20),
        ("count = len(names)\nwhile count > 20:\n    os.remove(names.pop(0))\n    count -= 1", 20),
        ("for _ in range(5): os.remove(names.pop(0))", 20),
    ],
)
def test_outside_the_sandbox_a_script_does_only_what_it_would_have_done(cli, write, tmp_path, source, left):
    for number in range(25):
        write(f"{number:02}.bak", "precious")
    write("prune.py", "import glob, os, sys\nnames = sorted(glob.glob('*.bak'))\n" + source)
    cli("check", "prune.py", "--no-sandbox")
    assert len(list(tmp_path.glob("*.bak"))) == left


@pytest.mark.parametrize("option", ["--no-sandbox", "--network"])
def test_a_server_gets_each_of_a_scripts_messages_once(cli, write, option):
    with socket.socket(type=socket.SOCK_DGRAM) as server:
        server.bind(("127.0.0.1", 0))
        send = f"socket.socket(type=socket.SOCK_DGRAM).sendto(user, {server.getsockname()})"
        source = f"import socket, time\nfor user in [b'ann', b'bob']:\n    {send}\n    time.sleep(1)"
        cli("check", write("send.py", source), option, "--budget", 6)
        server.sendto(b"end", server.getsockname())
        assert [server.recv(9) for _ in range(3)] == [b"ann", b"bob", b"end"]
