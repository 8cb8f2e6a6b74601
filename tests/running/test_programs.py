"""Programs as they are written: which loop is the step, and what their own run adds to the verdict."""

import json
from pathlib import Path

import pytest

from tests.running.helpers import SMALL

CASES = Path(__file__).parents[2] / "benchmarks/cases/programs"
START = "import asyncio, ctypes, sys, threading, time\nget = ctypes.CDLL(None).calloc\nlose = lambda: get(1, 500)\n"


@pytest.fixture
def check(cli, write):
    return lambda source, *options: cli("check", write("app.py", START + source), "--json", *options).json


@pytest.mark.parametrize(
    ("source", "step"),
    [
        ("input('Ready?')\nfor i in range(50): lose()\nfor name in 'ab': name.upper()", "the loop on line 5"),
        ("for epoch in range(3):\n    for batch in [0] * 40: lose()", "the loop on line 5"),
        ("for epoch in range(30):\n    for batch in [0] * 40: pass\n    lose()", "the loop on line 4"),
        ("rows = []\nfor i in range(99): rows.append([i, bytes(900)])\nfor row in rows: lose()", "the loop on line 6"),
        ("rows = [0] * 40\nfor at in range(0, 40, 4): rows[at : at + 4] and lose()", "the loop on line 5"),
        ("def batch(i): i < 200 and lose()\nfor i in range(200): batch(i)", "the loop on line 5"),
        ("import jobs\njobs.serve(lose)", "the loop on line 2 of jobs.py"),
        ("def work():\n    while 1: lose()\nthreading.Thread(target=work).start()", "the loop on line 5"),
        (
            "def work():\n    while 1: lose()\nfor _ in 'ab': threading.Thread(target=work, daemon=True).start()\n"
            "while 1: time.sleep(1)",
            "the loop on line 5",
        ),
        (
            "loop = asyncio.new_event_loop()\ndef again(): lose(); loop.call_soon(again)\nagain(); loop.run_forever()",
            "turns of the event loop",
        ),
    ],
)
def test_the_step_is_the_loop_along_which_memory_grows(check, write, source, step):
    write("jobs.py", "def serve(job):\n    while True: job()")
    cell = check(source, "--budget", 30)
    assert (cell["verdict"], cell["bytes_per_step"]) == ("leak", pytest.approx(512, rel=0.1)), cell["reason"]
    assert f"{step})" in cell["reason"]


def test_a_leak_that_starts_late_is_found_and_added_up(check):
    cell = check("for i in range(400_000):\n    if i >= 300_000: lose()")
    assert (cell["verdict"], cell["bytes_per_step"]) == ("leak", pytest.approx(512, rel=0.1)), cell["reason"]
    assert "own 400,000 passes, that is 49 MiB" in cell["reason"]


def test_with_no_loop_the_rate_is_by_time(check):
    source = (
        "import sched\nplan = sched.scheduler(time.time)\n"
        "def again(due): lose(); plan.enterabs(due + 0.002, 0, again, [due + 0.002])\nagain(time.time()); plan.run()"
    )
    cell = check(source, "--budget", 12)
    assert (cell["verdict"], "per hour" in cell["reason"]) == ("leak", True), cell["reason"]


def test_a_small_loop_hides_no_work_that_is_done_without_one(check):
    cell = check("for name in 'ab': name.upper()\n[(lose(), time.sleep(0.01)) for _ in range(4)]")
    assert (cell["verdict"], "runs of the whole script" in cell["reason"]) == ("leak", True), cell["reason"]


def test_a_library_that_loads_late_is_neither_work_nor_growth(cli, write, tmp_path):
    (tmp_path / "site-packages").mkdir()
    write("site-packages/heavy.py", "import time\nTABLE = [time.sleep(0.01) or bytearray(9000) for _ in range(150)]")
    script = write("app.py", "def main():\n    import heavy\n    for epoch in range(3): pass\nmain()")
    cell = cli("check", script, "--json", env={"PYTHONPATH": "site-packages"}).json
    own = cell["samples"]["own_run"]
    assert (cell["verdict"], own["import_seconds"] > own.get("seconds", 0)) == ("clean", True), cell["reason"]


def test_input_that_ran_out_is_no_plateau(check):
    cell = check("SEEN = {}\nfor key in [str(n) for n in range(200)]:\n    SEEN[key] = bytearray(1000)")
    assert (cell["verdict"], cell["holder"]) == ("growing", "app.SEEN[...]"), cell["reason"]
    assert (cell["bytes_per_step"], cell["findings"][0]["line"]) == (pytest.approx(1100, rel=0.1), "app.py:6")


def test_a_list_that_ends_its_own_loop_is_bounded(cli):
    cell = cli("check", CASES / "stops_at_condition.py", "--json").json
    assert (cell["verdict"], cell["holder"]) == ("bounded", "main().batch[...]"), cell["reason"]
    assert cell["plateau_bytes"] == pytest.approx(106_000, rel=0.1)


def test_growth_that_an_outer_loop_gives_back_is_a_finding(check):
    cell = check("for epoch in range(5):\n    rows = []\n    for i in range(100): rows.append(bytearray(1000))")
    assert (cell["verdict"], cell["holder"], cell["findings"][0]["line"]) == ("bounded", "app.rows[...]", "app.py:6")
    assert cell["plateau_bytes"] == pytest.approx(106_000, rel=0.1)


def test_no_leak_says_how_much_of_the_program_was_seen(check):
    cell = check("for i in range(10**12): pass")
    assert (cell["verdict"], "Of the loop's own 1,000,000,000,000 passes" in cell["reason"]) == ("clean", True)


def test_what_the_set_up_adds_at_each_new_run_is_no_leak(check):
    cell = check("sys.path.append('x' * len(sys.argv[0]))\nleft = [0] * 50\nwhile left: left.pop()")
    assert cell["verdict"] == "clean", cell["reason"]


def test_a_failure_after_the_loop_hides_no_leak_and_passes_no_gate(check):
    assert check("for i in range(50): lose()\n1 / 0")["verdict"] == "leak"
    assert check("for i in range(50): pass\n1 / 0")["verdict"] == "error"


def test_a_scripts_own_check_of_its_memory_does_not_decide(check):
    cell = check("for i in range(50): pass\nassert False, 'memory leak!'")
    assert (cell["verdict"], "it failed a check" in cell["reason"]) == ("clean", True), cell["reason"]


def test_a_result_that_rests_on_the_own_run_alone_can_be_reported(cli, write):
    write("app.py", "SEEN = {}\nfor key in [str(n) for n in range(200)]:\n    SEEN[key] = bytearray(1000)")
    assert cli("check", "app.py", "--network", "--out", "results").status == 1
    assert cli("report", "results", "--out", "site").status == 0
    done = cli("explain", "--probe", "app.py", "--network")
    assert ("app.SEEN" in done.stdout, "Traceback" in done.stderr) == (True, False), done


@pytest.mark.slow
@pytest.mark.parametrize("python", ["2.7", "3.6", "3.14"])
def test_an_imported_loop_is_found_on_any_python(cli, write, python):
    write("jobs.py", "import ctypes\ndef serve():\n    for i in range(99): ctypes.CDLL(None).calloc(1, 500)")
    write("app.py", "import jobs\njobs.serve()\nfor name in 'ab': print(name)")
    (cell,) = cli("run", SMALL, "--python", python, "-m", "app", "--backend", "local", "--json").json["cells"]
    assert (cell["verdict"], "line 3 of jobs.py" in cell["reason"]) == ("leak", True), cell["reason"]


@pytest.fixture
def package(write, tmp_path):
    (tmp_path / "shop").mkdir()
    write("shop/__init__.py", "")
    write("shop/__main__.py", "import sys\nfrom .core import serve\nserve(int(sys.argv[1]))")
    write("shop/core.py", "import ctypes\ndef serve(size):\n    while True: ctypes.CDLL(None).calloc(1, size)")


def test_a_package_is_run_as_python_runs_it(cli, package, backend):
    options = ("--backend", backend, "--json", "--include-source", "--", 500)
    (cell,) = cli("run", SMALL, "-m", "shop", *options).json["cells"]
    assert (cell["probe"], cell["bytes_per_step"]) == ("shop", pytest.approx(512, rel=0.1)), cell["reason"]
    assert "line 3 of shop/core.py" in cell["reason"]
    assert " --module=shop " in cell["command"]


def test_an_installed_package_is_found_and_a_missing_one_is_named(cli, package, tmp_path):
    site = tmp_path / "lib/site-packages"
    site.mkdir(parents=True)
    (tmp_path / "shop").rename(site / "shop")
    assert "no module shop to run" in cli("check", "-m", "shop").stdout
    cell = cli("check", "--module=shop", "--json", "--", 500, env={"PYTHONPATH": str(site)}).json
    assert (cell["verdict"], "line 3 of shop/core.py" in cell["reason"]) == ("leak", True), cell["reason"]


@pytest.mark.slow
def test_explain_steps_the_loop_that_was_chosen(cli, package):
    done = cli("explain", "-m", "shop", "--", 500)
    assert "Your line: shop/core.py:3" in done.stdout, done.stdout + done.stderr


def notebook(*cells):
    code = [{"cell_type": "code", "source": cell.splitlines(keepends=True), "outputs": []} for cell in cells]
    return json.dumps({"cells": [{"cell_type": "markdown", "source": "# for ever"}, *code], "nbformat": 4})


def test_a_notebook_runs_with_its_magics_and_shell_lines(cli, write):
    cells = (
        "%matplotlib inline\n!pip install no-such-package\n" + START + "print?",
        "%%writefile size.txt\n300",
        "name = 'size.txt'\nfound = !cat {name}\n%env COUNT=1\nawait asyncio.sleep(0)",
        "%%time\nimport os\nfor i in range(20):\n    %timeit -n 3 get(int(os.environ['COUNT']), int(found[0]))",
    )
    cell = cli("check", write("study.ipynb", notebook(*cells)), "--json").json
    assert (cell["verdict"], cell["bytes_per_step"]) == ("leak", pytest.approx(320, rel=0.1)), cell["reason"]
    assert "line 3 of cell 4" in cell["reason"]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (notebook("print()", "a = 0\n1 / a"), "cell 2 raised ZeroDivisionError on line 2"),
        (notebook("%%sql\nselect 1"), "%%sql cell"),
        ("{", "not a notebook"),
        ('{"cells": [], "metadata": {"kernelspec": {"language": "R"}}}', "not a Python notebook"),
    ],
)
def test_a_notebook_that_cannot_run_says_why(cli, write, text, words):
    done = cli("check", write("study.ipynb", text))
    assert (done.status > 1, words in done.stdout + done.stderr) == (True, True), done
