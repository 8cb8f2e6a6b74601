import json
import os
import signal
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import psutil
import pytest
from leakmatrix.environment.backends.docker.base_image import present_base
from leakmatrix.measure.access import explain_closed

from tests.running.helpers import eventually, running, start

SERVICE = Path(__file__).parents[2] / "benchmarks/cases/service.c"
LOOP = "import collections, os, time\n{start}\nprint(flush=True)\nwhile True:\n    {step}\n    time.sleep(0.005)\n"


@contextmanager
def looping(write, start, step, **options):
    script = write("app.py", LOOP.format(start=start, step=step))
    with subprocess.Popen([sys.executable, script, "CANARY"], stdout=subprocess.PIPE, **options) as process:
        try:
            process.stdout.readline()
            yield process
        finally:
            process.kill()


@pytest.fixture
def service(tmp_path, program):
    subprocess.run([program("cc"), "-fno-builtin", SERVICE, "-o", tmp_path / "service"], check=True)
    return tmp_path / "service"


@pytest.mark.slow
def test_a_c_program_that_loses_memory_is_told_from_one_that_churns(tmp_path, service, marker):
    with subprocess.Popen([service, "churn"]) as churning:
        try:
            leak = start(
                tmp_path,
                "watch",
                "--json",
                "--limit",
                "1G",
                "--out",
                "out",
                "--",
                "sh",
                "-c",
                f"{service} leak {marker}; true",
            )
            churn = start(tmp_path, "watch", "--pid", churning.pid, "--budget", 40)
            cell, text = json.loads(leak.communicate(timeout=300)[0]), churn.communicate(timeout=600)[0]
            assert churning.poll() is None
        finally:
            churning.kill()
    assert (leak.returncode, cell["verdict"]) == (1, "leak")
    assert cell["evidence"] == "lost"
    # A busy machine sleeps for longer, so the rate is held to what RSS did.
    rss = cell["samples"]["traces"][0]["counters"]["rss"]
    assert 0.3 * 3600 * (rss[-1] - rss[len(rss) // 2]) / cell["seconds"] < cell["bytes_per_hour"] <= 1.05 * 1040 * 3.6e6
    assert cell["seconds_to_limit"] == pytest.approx(3600 * 2**30 / cell["bytes_per_hour"], rel=0.05)
    assert not running(marker)
    assert (tmp_path / "out/index.html").exists()
    assert churn.returncode == 0
    assert "No lasting growth above" in text


def test_the_holder_is_named_and_none_of_the_programs_data_is_kept(cli, write, tmp_path):
    with looping(write, "BY_USER = {'CANARY': {}}", "BY_USER['CANARY'][f'CANARY{time.time()}'] = bytes(5000)") as app:
        done = cli("watch", "--pid", app.pid, "--budget", 20, "--limit", "8G", "--out", "out", "--json")
        assert app.poll() is None
    cell = done.json
    assert (done.status, cell["verdict"], cell["holder"]) == (1, "growing", "app.BY_USER[...][...]")
    assert (cell["findings"][0]["kept_by"], cell["command"]) == ("workload", f"leakmatrix watch --pid {app.pid}")
    page = (tmp_path / "out/index.html").read_text()
    assert all(text in page for text in ("app.BY_USER", "reaches 8 GiB in", "<svg"))
    written = [path.read_text(errors="replace") for path in (tmp_path / "out").rglob("*") if path.is_file()]
    assert "CANARY" not in "".join([done.stdout, done.stderr, *written])


@pytest.mark.slow
def test_a_cache_that_declares_its_limit_is_bounded_while_it_fills(cli, write):
    with looping(write, "q = collections.deque(maxlen=60000)", "q.append(bytearray(5000))") as app:
        done = cli("watch", "--pid", app.pid, "--budget", 20, "--limit", "8G", "--json")
    cell = done.json
    assert (done.status, cell["verdict"], cell["holder"], cell["seconds_to_limit"]) == (
        0,
        "bounded",
        "app.q[...]",
        None,
    )
    assert cell["plateau_bytes"] == pytest.approx(60000 * 5100, rel=0.15)


def watcher_at_work(folder, app):
    watcher = start(folder, "watch", "--json", "--pid", app.pid)
    eventually(
        lambda: psutil.Process(watcher.pid).num_threads() > 1 and psutil.Process(watcher.pid).io_counters()[4] > 3e7
    )
    return watcher


def test_ctrl_c_gives_the_answer_so_far(write, tmp_path):
    with looping(write, "kept = []", "kept.append(os.urandom(50000))") as app:
        watcher = watcher_at_work(tmp_path, app)
        time.sleep(4)
        watcher.send_signal(signal.SIGINT)
        cell = json.loads(watcher.communicate(timeout=60)[0])
        assert (watcher.returncode, cell["verdict"], app.poll()) == (1, "growing", None)


def test_the_program_is_never_stopped_and_outlives_a_killed_watch(write, tmp_path):
    with looping(write, "table = [[n] for n in range(500000)]", "pass") as app:
        watcher = watcher_at_work(tmp_path, app)
        status = Path(f"/proc/{app.pid}/status")
        assert all("TracerPid:\t0" in (text := status.read_text()) and "stop" not in text for _ in range(2000))
        watcher.kill()
        watcher.communicate(timeout=60)
        assert psutil.Process(app.pid).status() in (psutil.STATUS_RUNNING, psutil.STATUS_SLEEPING)


def test_a_process_that_is_closed_to_us_gets_its_curve_and_the_remedy(write, tmp_path, program):
    closed = "import ctypes; ctypes.CDLL(None).prctl(4, 0, 0, 0, 0); kept = []"
    unprivileged = [program("setpriv"), "--bounding-set=-sys_ptrace"] if os.geteuid() == 0 else []
    with looping(write, closed, "kept.append(os.urandom(50000))") as app:
        command = [
            *unprivileged,
            sys.executable,
            "-m",
            "leakmatrix",
            "watch",
            "--json",
            "--budget=5",
            f"--pid={app.pid}",
        ]
        cell = json.loads(subprocess.run(command, capture_output=True, timeout=120).stdout)
    assert (cell["verdict"], cell["evidence"]) == ("growing", "trend")
    assert f"The memory of process {app.pid} cannot be read" in cell["advice"]


@pytest.mark.parametrize(
    ("is_ours", "yama", "contained", "remedy"),
    [
        (False, 0, False, "another user. Run this with sudo"),
        (True, 1, False, "leakmatrix watch -- COMMAND"),
        (True, 3, False, "forbids it to everyone"),
        (True, 1, True, "--cap-add SYS_PTRACE"),
    ],
)
def test_each_cause_of_a_refusal_has_its_own_remedy(is_ours, yama, contained, remedy):
    assert remedy in explain_closed(1, is_ours=is_ours, yama=yama, contained=contained)


def test_a_crash_is_reported_as_one(cli):
    cell = cli("watch", "--json", "--", "sh", "-c", "sleep 0.3; exit 3").json
    assert ("exit status 3" in cell["reason"], "longer" in cell["advice"], cell["command"]) == (True, False, "")


def test_a_program_that_ends_at_once_gets_no_answer(cli):
    done = cli("watch", "--json", "--", "true")
    assert (done.status, done.json["verdict"]) == (125, "inconclusive")
    assert "The program ended" in done.json["reason"]


@pytest.mark.parametrize(
    "arguments", [[], ["--", "no-such-program"], ["--pid", "99999999"], ["--pid", "1", "--", "true"]]
)
def test_a_usage_error_is_refused(cli, arguments):
    assert cli("watch", *arguments).status == 2


@pytest.mark.slow
def test_a_container_is_watched_against_its_own_limit(cli, docker_engine, service):
    container = docker_engine.containers.run(
        present_base(docker_engine.api)[0],
        ["/service", "leak"],
        volumes=[f"{service}:/service:ro"],
        mem_limit="1g",
        network_mode="none",
        detach=True,
    )
    try:
        cell = cli("watch", "--container", container.name, "--json").json
        container.reload()
        assert container.status == "running"
    finally:
        container.remove(force=True)
    assert (cell["verdict"], cell["package"]) == ("leak", container.name)
    assert cell["seconds_to_limit"] == pytest.approx(3600 * 2**30 / cell["bytes_per_hour"], rel=0.05)
    assert cli("watch", "--container", container.name).status == 2
