"""Each costs its own cell and no other, on both back ends."""

import pytest

from tests.running.helpers import NOOP, SMALL, running

STEP = "import ctypes, os, subprocess, sys, threading, time\nkept = []\ndef step(state):\n    "
HANG = "import time\ndef step(state): pass\ndef {}(state): time.sleep(600)\n"
# name: source, verdict, words of the reason
PROBES = {
    "raises": (STEP + "1 / 0", "error", "ZeroDivisionError"),
    "no_step": ("x = 1", "error", "defines no step"),
    "bad_syntax": ("def step(:", "error", "SyntaxError"),
    "segfault": (STEP + "ctypes.string_at(0)", "error", "SIGSEGV"),
    "abort": (STEP + "os.abort()", "error", "SIGABRT"),
    "exit_0": (STEP + "os._exit(0)", "error", "exited with status 0"),
    "sys_exit": (STEP + "sys.exit(0)", "error", "SystemExit"),
    "endless_memory": (STEP + "while True: kept.append(b'x' * (1 << 20))", "error", "memory limit of 512 MiB"),
    "endless_threads": (
        STEP
        + "threading.stack_size(1 << 16)\n    while True: threading.Thread(target=time.sleep, args=(600,)).start()",
        "error",
        "thread",
    ),
    "gigabytes_of_output": (
        STEP + "for _ in range(2048): os.write(1, b'x' * (1 << 20))\n    os.abort()",
        "error",
        "SIGABRT",
    ),
    "closed_output": ("import os\nos.close(0); os.close(1); os.close(2)\n" + NOOP, "clean", ""),
    "declines": ("def setup(ctx): ctx.unavailable('no such thing')\n" + NOOP, "unavailable", "no such thing"),
    "innocent": (NOOP, "clean", ""),
}


def run(cli, write, backend, sources, *options):
    probes = [word for name, source in sources.items() for word in ("--probe", write(f"{name}.py", source))]
    done = cli("run", SMALL, *probes, "--backend", backend, "--json", *options)
    assert done.status == 125, done.stderr
    return {cell["probe"]: cell for cell in done.json["cells"]}


@pytest.mark.slow
def test_each_gives_one_honest_cell_with_a_bounded_log(cli, write, backend, marker):
    daemon = f"import subprocess\nsubprocess.call('setsid sleep {marker} &', shell=True)\n" + NOOP
    probes = PROBES | {"child_left_running": (daemon, "clean", "")}
    cells = run(cli, write, backend, {name: probe[0] for name, probe in probes.items()}, "--memory", "512M")
    assert {name: cell["verdict"] for name, cell in cells.items()} == {name: probe[1] for name, probe in probes.items()}
    for name, (_, _, words) in probes.items():
        assert words in cells[name]["reason"]
        assert len(cells[name]["samples"].get("failure", {}).get("log", "")) < 32 << 10
    assert 'raises.py", line 4, in step' in cells["raises"]["samples"]["failure"]["log"]
    assert cells["innocent"]["environment"]["backend"] == backend
    assert not running(marker)


@pytest.mark.slow
def test_a_hang_ends_at_the_time_limit_and_shows_where_it_was(cli, write, backend):
    sources = {hook: HANG.format(hook) for hook in ("setup", "step", "sync")}
    cells = run(cli, write, backend, sources, "--budget", 1, "--jobs", 3, "--memory", "512M")
    for hook in sources:
        assert (cells[hook]["verdict"], cells[hook]["samples"]["failure"]["kind"]) == ("error", "hung")
        assert f"line 3 in {hook}" in cells[hook]["samples"]["failure"]["log"]
