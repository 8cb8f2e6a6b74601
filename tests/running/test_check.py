import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.running.helpers import LEAKY, NOOP

CASES = Path(__file__).parents[2] / "benchmarks/cases"


@pytest.mark.parametrize(
    ("case", "verdict", "evidence", "counter", "rate"),
    [
        ("synthetic/noop", "clean", None, None, 0),
        ("synthetic/lru_20000", "bounded", "held", None, 0),
        ("synthetic/cyclic_garbage", "deferred", None, None, None),
        ("synthetic/rare_64b_per_100", "leak", "lost", "heap", 0.8),  # glibc gives an 80 B block for 64 B
        ("synthetic/rare_1m_per_500", "leak", "lost", "heap", 2105),
        ("synthetic/malloc_1m_untouched", "leak", "lost", "heap", 1 << 20),
        ("synthetic/late_after_1000", "leak", "lost", "heap", 4096),
        ("synthetic/noisy_256b", "leak", "lost", "heap", 272),
        ("synthetic/mmap_anon", "growing", "trend", "mapped", 16384),
        ("synthetic/child_process", "leak", "held", "child_memory", 16384),
        ("synthetic/fd", "growing", "trend", "descriptors", 1),
        ("synthetic/thread", "leak", "held", "threads", 1),
        ("further/shared_mapping", "growing", "trend", "shared", 8192),
        ("further/child_per_step", "growing", "trend", "children", 1),
        ("further/late_fast_leak", "leak", "held", "heap", 1 << 20),
        ("further/queue_without_bound", "backlog", None, None, None),
        ("further/leak_under_backlog", "leak", "held", "heap", 2048),
        ("further/collector_off", "deferred", None, None, None),
        ("further/ring_of_cycles", "deferred", None, None, None),
        ("further/cache_of_cycles", "deferred", None, None, None),
        ("further/pinned_holes", "retained", None, None, 0),
        ("further/addresses_as_integers", "bounded", None, None, 0),
        ("further/addresses_packed", "bounded", None, None, 0),
        ("further/lost_during_warm_up", "bounded", None, None, 0),
        ("further/lost_beside_cache", "leak", "lost", "heap", 80),
        ("further/lost_in_a_thread", "leak", "lost", "heap", 112),
        ("further/grandchild_heap", "leak", "lost", "child_memory", 208),
        ("blind-spots/arena_fast", "growing", "trend", "private", 48),
        ("blind-spots/memfd", "growing", "trend", "memory_files", 200),
        ("blind-spots/child_descriptors", "growing", "trend", "descriptors", 1),
        ("blind-spots/async_sync", "backlog", None, None, None),
    ],
)
def test_real_workloads_get_their_verdict(cli, case, verdict, evidence, counter, rate):
    done = cli("check", CASES / f"{case}.py", "--json")
    assert (done.json["verdict"], done.status) == (verdict, int(verdict in ("leak", "growing"))), done.json["reason"]
    assert done.json["evidence"] == evidence, done.json["reason"]
    if counter:
        rates = {growth["counter"]: growth["per_step"] for growth in done.json["growing"]}
        assert rates[counter] == pytest.approx(rate, rel=0.1)


@pytest.mark.parametrize(
    ("library", "allocator"),
    [("libjemalloc.so.2", "jemalloc"), ("libtcmalloc_minimal.so.4", "tcmalloc"), ("libmimalloc.so.2", None)],
)
@pytest.mark.parametrize(("case", "verdict"), [("malloc_64b_touched", "growing"), ("lru_2000", "bounded")])
def test_other_allocators_are_read_by_their_own_statistics_or_else_by_resident_size(
    cli, library_path, library, allocator, case, verdict
):
    cell = cli("check", CASES / f"synthetic/{case}.py", "--json", "--env", f"LD_PRELOAD={library_path(library)}").json
    assert (cell["verdict"], cell["samples"].get("allocator")) == (verdict, allocator), cell["reason"]


def test_untouched_memory_that_reaches_the_address_limit_is_a_leak(cli, write):
    source = """
        import ctypes, resource
        resource.setrlimit(resource.RLIMIT_AS, (3 << 30, 3 << 30))
        malloc = ctypes.CDLL(None).malloc
        def step(state): malloc(1 << 20)
    """
    cell = cli("check", write("limited.py", source), "--json").json
    assert (cell["verdict"], cell["bytes_per_step"]) == ("leak", pytest.approx(1 << 20, rel=0.01)), cell["reason"]


@pytest.mark.slow
def test_memory_that_an_ending_thread_frees_is_neither_deferred_nor_a_backlog(cli, write):
    source = """
        import _thread, threading, time
        def serve(done):
            scratch = bytearray(9 << 20)
            done.set()
            time.sleep(0.0005)
        def step(state):
            done = threading.Event()
            done.cycle = [done, bytes(1024)]
            _thread.start_new_thread(serve, (done,))
            done.wait()
        def sync(state): time.sleep(0.0002)
    """
    cell = cli("check", write("per_call.py", source), "--json").json
    trace = cell["samples"]["traces"][0]
    assert max(max(burst["drained"], burst["collected"]) for burst in trace["bursts"]) < 9 << 20
    assert cell["verdict"] in ("clean", "bounded", "retained"), cell["reason"]


def test_a_budget_too_short_gives_no_answer_and_a_longer_one_to_try(cli, write):
    done = cli("check", write("slow.py", "import time\ndef step(state): time.sleep(0.3)"), "--budget", 1, "--json")
    assert (done.status, done.json["verdict"], done.json["bytes_per_step"]) == (125, "inconclusive", None)
    assert done.json["suggested_budget"] >= 16 * 0.3


def test_what_the_probe_prints_stays_out_of_the_json(cli, write):
    probe = write("loud.py", 'import os\nos.write(1, b\'{"event": "finished"}\\n\')\n' + NOOP)
    assert cli("check", probe, "--json").json["verdict"] == "clean"


def test_each_hook_is_called_with_its_state(cli, write, tmp_path):
    write("helper.py", "NAME = 'beside'")
    source = """
        import helper
        def setup(ctx): return {"device": ctx.device}
        def step(state): state["stepped"] = True
        def sync(state): state["synced"] = True
        def teardown(state): open("seen", "w").write(helper.NAME + str(sorted(state.items())))
    """
    assert cli("check", write("hooks.py", source), "--no-sandbox").status == 0
    assert (tmp_path / "seen").read_text() == "beside[('device', 'cpu'), ('stepped', True), ('synced', True)]"


def test_a_probe_saved_on_windows_runs(cli, tmp_path):
    (tmp_path / "my probe.py").write_bytes(("# café\n" + LEAKY).replace("\n", "\r\n").encode("utf-8-sig"))
    assert cli("check", "my probe.py").stdout.startswith("leak: ")


def test_a_failure_is_stored_without_secrets_or_home_paths(cli, write, tmp_path):
    source = """
        import os
        def step(state):
            raise ValueError(os.environ["GIVEN"], os.environ["API_TOKEN"], os.path.expanduser("~/x"))
    """
    done = cli(
        "check", write("tells.py", source), "--env", "GIVEN=hunter2222", "--out", "out", env={"API_TOKEN": "abcdef12"}
    )
    (text,) = (path.read_text() for path in tmp_path.glob("out/cells/*.json"))
    assert done.status == 125
    assert "ValueError: ('<GIVEN>', '<API_TOKEN>', '~/x')" in done.stderr
    assert not any(private in text for private in ("hunter2222", "abcdef12", str(tmp_path), os.path.expanduser("~/")))


@pytest.mark.parametrize(
    "arguments",
    [
        ["missing.py"],
        ["ok.py", "--budget", "0"],
        ["ok.py", "--budget", "nan"],
        ["ok.py", "--device", "tpu"],
        ["ok.py", "--with", "six"],
    ],
)
def test_a_usage_error_exits_with_2_and_no_traceback(cli, write, arguments):
    write("ok.py", NOOP)
    done = cli("check", *arguments)
    assert (done.status, done.stdout) == (2, "")
    assert "Traceback" not in done.stderr


def test_check_imports_neither_docker_nor_a_solver(write):
    command = [sys.executable, "-X", "importtime", "-m", "leakmatrix", "check", write("ok.py", NOOP)]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stderr.splitlines()
    imported = {line.rpartition("|")[2].strip().partition(".")[0] for line in lines}
    assert "psutil" in imported
    assert not imported & {"docker", "rattler", "uv", "requests", "pandas", "jinja2"}


@pytest.mark.slow
def test_every_sample_counts_the_children_that_there_are(cli):
    (trace,) = cli("check", CASES / "further/child_per_step.py", "--json").json["samples"]["traces"]
    assert trace["counters"]["children"] == trace["steps"]
