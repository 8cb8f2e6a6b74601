import shutil
import signal
import sys
from contextlib import nullcontext

import pytest
from leakmatrix.catalogue.specs import Proof
from leakmatrix.measure.link import ProbeFailed
from leakmatrix.measure.session import check_release

from tests.running.helpers import LEAKY, NOOP, SMALL, eventually, running, start, stored


def verdicts(done):
    return {(cell["version"], cell["probe"]): cell["verdict"] for cell in done.json["cells"]}


@pytest.mark.slow
def test_a_real_leak_stands_next_to_its_fix(cli, tmp_path, backend):
    done = cli(
        "run", "mxnet-mkl==1.3.1", "MXNet_MKL==v1.4.1", "--probe", "empty_ndarray", "--backend", backend, "--json"
    )
    leak, fix = done.json["cells"]
    assert (done.status, leak["version"], leak["verdict"], fix["verdict"]) == (0, "1.3.1", "leak", "clean")
    assert 32 <= leak["bytes_per_step"] <= 48
    assert "empty NDArray" in (tmp_path / "leakmatrix-results/index.html").read_text()


@pytest.mark.slow
def test_a_plain_mxnet_loop_is_a_backlog_and_names_the_call_to_add(cli):
    (cell,) = cli("run", "mxnet-mkl==1.3.1", "--probe", "dense_inference", "--backend", "local", "--json").json["cells"]
    assert (cell["verdict"], cell["advice"]) == ("backlog", "Call mx.nd.waitall() in the loop.")


@pytest.mark.slow
def test_the_agent_runs_on_python_2_7_and_sees_its_small_objects(cli, write):
    probes = {
        "objects": "print 'two'\nlast = [None]\ndef step(state):\n    last[0] = ('x' * 9, last[0])",
        "noop": NOOP,
        "raises": "def step(state):\n    raise ValueError('caf\\xe9')",
    }
    options = [word for name, source in probes.items() for word in ("--probe", write(f"{name}.py", source))]
    options += ["--backend", "local", "--json", "--include-source"]
    cells = cli("run", SMALL, "--python", "2.7", *options).json["cells"]
    assert [(cell["python"], cell["verdict"]) for cell in cells] == [
        ("2.7", "leak"),
        ("2.7", "clean"),
        ("2.7", "error"),
    ]
    # The two are equal where the pages stand perfectly still.
    assert cells[1]["floor_bytes_per_step"] == cells[1]["floors"]["private"] >= cells[1]["floors"]["heap"]
    assert "ValueError on line 2: caf" in cells[2]["reason"]


@pytest.mark.slow
def test_a_result_is_resumed_only_while_all_that_decides_it_is_unchanged(cli, write):
    write("helper.py", "A = 1")
    write("probe.py", "import helper\n" + NOOP)

    def is_reused(*options):
        arguments = ("run", SMALL, "--probe", "probe.py", "--backend", "local", "--json", "--resume", *options)
        action = cli(*arguments, "--dry-run").json["cells"][0]["action"]
        return action == "cached", cli(*arguments).json["cells"][0]["samples"]

    cached, first = is_reused()
    assert not cached
    assert is_reused() == (True, first)
    for options in (["--budget", "60"], ["--env", "A=1"], ["--allow", "probe.kept"], ["--include-source"], ["--fresh"]):
        assert not is_reused(*options)[0]
    write("helper.py", "A = 2")
    assert not is_reused()[0]


def test_a_missing_api_is_the_releases_lack_only_if_the_probe_runs_on_another(cli, write):
    write("newer.py", "import six\nsix.ensure_str\n" + NOOP)
    write("broken.py", "import six\nsix.no_such_thing\n" + NOOP)
    done = cli(
        "run", "six==1.11.0", SMALL, "--probe", "newer.py", "--probe", "broken.py", "--backend", "local", "--json"
    )
    assert verdicts(done) == {
        ("1.11.0", "newer"): "unavailable",
        ("1.16.0", "newer"): "clean",
        ("1.11.0", "broken"): "error",
        ("1.16.0", "broken"): "error",
    }


def test_a_copy_beside_the_probe_cannot_pass_for_the_release(cli, write):
    write("six.py", "")
    (cell,) = cli("run", SMALL, "--probe", write("p.py", "import six\n" + NOOP), "--backend", "local", "--json").json[
        "cells"
    ]
    assert (cell["verdict"], cell["samples"]["failure"]["kind"]) == ("error", "wrong_release")


def test_an_existing_interpreter_reports_the_release_that_it_has(cli, write):
    import psutil

    done = cli(
        "run", "psutil", "--python", sys.executable, "--probe", write("leaky.py", LEAKY), "--json", "--fail-on", "leak"
    )
    assert (done.status, verdicts(done)) == (1, {(psutil.__version__, "leaky"): "leak"})


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_a_stopped_run_leaves_nothing_running_and_loses_only_the_cell_in_flight(
    cli, write, tmp_path, backend, marker, stop
):
    write("first.py", NOOP)
    write("second.py", f"import subprocess\nsubprocess.call(['sleep', '{marker}'])\n" + NOOP)
    arguments = ("run", SMALL, "--probe", "first.py", "--probe", "second.py", "--backend", backend, "--out", "out")
    with start(tmp_path, *arguments) as run:
        eventually(lambda: running(marker))
        run.send_signal(stop)
        assert run.wait() == (130 if stop == signal.SIGINT else -stop)
    eventually(lambda: not running(marker), 20)
    before = stored(tmp_path / "out")
    assert list(before) == ["first"]
    write("second.py", NOOP)
    assert cli(*arguments, "--json", "--resume").json["cells"][0] == before["first"]


def test_two_runs_share_a_folder_and_shards_cover_the_matrix_once(cli, write, tmp_path):
    arguments = ("run", "six==1.11.0", SMALL, "--probe", write("noop.py", NOOP), "--backend", "local", "--out", "out")
    runs = [start(tmp_path, *arguments, "--shard", f"{part}/2") for part in (1, 2)]
    outputs = [run.communicate()[0] for run in runs]
    assert [("1.11.0" in output, "1.16.0" in output) for output in outputs] == [(True, False), (False, True)]
    plan = cli(*arguments, "--dry-run", "--json", "--resume").json
    assert [cell["action"] for cell in plan["cells"]] == ["cached", "cached"]


def test_the_cells_of_an_existing_interpreter_are_dealt_out_one_by_one(cli, write):
    probes = [word for name in "abc" for word in ("--probe", write(f"{name}.py", NOOP))]
    plans = [
        cli("run", "--python", sys.executable, *probes, "--shard", f"{n}/2", "--dry-run", "--json") for n in (1, 2)
    ]
    assert [[cell["probe"] for cell in plan.json["cells"]] for plan in plans] == [["a", "c"], ["b"]]


def test_a_full_disk_stops_the_run_with_a_message_and_keeps_what_was_stored(cli, write, tmp_path, small_disk):
    arguments = ("run", "--python", sys.executable, "--out", small_disk, "--probe")
    assert cli(*arguments, write("first.py", NOOP)).status == 0
    (small_disk / "filler").write_bytes(bytes(shutil.disk_usage(small_disk).free))
    done = cli(*arguments, write("second.py", NOOP))
    assert (done.status, list(stored(small_disk))) == (3, ["first"])
    assert "No space left on device" in done.stderr
    assert "Traceback" not in done.stderr


@pytest.mark.parametrize(
    ("asked", "installed", "is_same"),
    [
        ({"version": "2.2"}, "2.2.0+cpu", True),
        ({"version": "1.8.0"}, "1.8.0.post0", False),
        ({"version": "", "base_version": "1.8"}, "1.8.0.post2", True),
        ({"version": "", "base_version": "1.8.0"}, "1.8.1", False),
        ({"version": "1.0"}, "", False),
    ],
)
def test_the_installed_release_must_be_the_one_asked_for(asked, installed, is_same):
    with nullcontext() if is_same else pytest.raises(ProbeFailed):
        check_release(Proof(distribution="demo", **asked), installed)


def test_a_probe_that_does_not_apply_stores_its_hash_but_no_code(cli, tmp_path):
    cli("run", "torch==1.8.0", "--probe", "compiled_call", "--backend", "local", "--out", "out")
    cell = stored(tmp_path / "out")["compiled_call"]
    assert cell["reason"] == "compiled_call applies only to torch>=2"
    assert (len(cell["probe_file"]["sha256"]), cell["probe_file"]["source"]) == (64, "")
