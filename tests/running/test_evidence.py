"""Scans, censuses and skipped time, on real processes."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.running.helpers import LEAKY, NOOP, SMALL

CASES = Path(__file__).parents[2] / "benchmarks/cases"
ITEM = "bytes(1000)"


def check(cli, path, *options):
    return cli("check", path, "--json", *options).json


@pytest.mark.slow
def test_a_reference_that_is_never_released_is_lost_and_named_by_type(cli, backend):
    probe = CASES / "further/reference_never_released.py"
    (cell,) = cli("run", SMALL, "--probe", probe, "--backend", backend, "--json").json["cells"]
    assert (cell["verdict"], cell["evidence"], cell["holder"]) == ("leak", "lost", None)
    assert cell["steps"] <= 2000
    assert "Request" in cell["reason"]


@pytest.mark.parametrize(
    ("start", "body", "holder"),
    [
        ("KEPT = {}", f"KEPT[len(KEPT)] = {ITEM}", "app.KEPT[...]"),
        ("class Log: lines = []", f"Log.lines.append({ITEM})", "app.Log.lines[...]"),
        ("def setup(ctx): return {'seen': []}", f"state['seen'].append({ITEM})", "state['seen'][...]"),
        ("def setup(ctx): return [None]", f"state[0] = ({ITEM}, state[0])", "state[0]"),
        (f"load = functools.cache(lambda key: {ITEM})", "load(next(keys))", "app.load[...]"),
        ("one = functools.lru_cache(8)(list)", f"one().append({ITEM})", "app.one[...]"),
    ],
)
@pytest.mark.parametrize("allocator", ["malloc", "pymalloc"])  # with the second, the agent lists the objects
def test_the_path_to_a_holder_is_named(cli, write, start, body, holder, allocator):
    source = f"import functools, itertools\nkeys = itertools.count()\n{start}\ndef step(state): {body}"
    cell = check(cli, write("app.py", source), "--env", f"PYTHONMALLOC={allocator}")
    assert (cell["verdict"], cell["evidence"], cell["holder"]) == ("leak", "held", holder), cell["reason"]


def test_an_exception_that_is_raised_again_holds_its_tracebacks(cli, write):
    source = """
        CLOSED = ValueError()
        def send(data): raise CLOSED
        def step(state):
            try: send(bytes(sum(range(5000)) % 7 + 1000))
            except ValueError: pass
    """
    cell = check(cli, write("app.py", source))
    assert (cell["verdict"], cell["holder"]) == ("leak", "app.CLOSED.__traceback__"), cell["reason"]


def test_what_a_thread_local_holds_is_the_workload_s_own(cli, write):
    source = f"import threading\nlocal = threading.local()\nlocal.seen = []\ndef step(state): local.seen.append({ITEM})"
    (finding,) = check(cli, write("app.py", source))["findings"]
    assert (finding["verdict"], finding["kept_by"]) == ("leak", "workload")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("start", "body"),
    [
        (f"cache = functools.lru_cache(50_000_000)(lambda key: {ITEM})", "cache(next(keys))"),
        ("cache = collections.deque(maxlen=50_000_000)", f"cache.append({ITEM})"),
        ("cache = cachetools.Cache(50_000_000)", f"cache[next(keys)] = {ITEM}"),
    ],
)
def test_a_cache_that_declares_its_limit_is_bounded_unless_something_leaks_beside_it(cli, write, start, body):
    source = f"import cachetools, collections, functools, itertools\nkeys, kept = itertools.count(), []\n{start}\n"
    cell = check(cli, write("app.py", f"{source}def step(state): {body}"))
    assert (cell["verdict"], cell["evidence"], cell["holder"]) == ("bounded", "held", "app.cache"), cell["reason"]
    assert cell["plateau_bytes"] == pytest.approx(50_000_000 * 1100, rel=0.2)
    cell = check(cli, write("app.py", f"{source}def step(state): {body}; kept.append(bytes(100))"))
    assert (cell["verdict"], cell["holder"]) == ("leak", "app.kept[...]"), cell["reason"]
    assert cell["bytes_per_step"] == pytest.approx(152, rel=0.2)


@pytest.mark.parametrize(
    ("now", "seconds", "verdict"),
    [("monotonic()", 50, "bounded"), ("datetime.now().timestamp()", 50, "bounded"), ("monotonic()", 900_000, "leak")],
)
def test_entries_that_expire_within_a_day_are_bounded(cli, write, now, seconds, verdict):
    source = f"""
        from collections import deque
        from datetime import datetime
        from time import monotonic
        entries = deque()
        def step(state):
            entries.append(({now}, {ITEM}))
            while entries[0][0] < {now} - {seconds}: entries.popleft()
    """
    cell = check(cli, write("app.py", source))
    assert (cell["verdict"], cell["holder"]) == (verdict, "app.entries[...]"), cell["reason"]


def test_growth_that_goes_by_the_clock_is_never_clean(cli):
    cell = check(cli, CASES / "further/kept_by_the_clock.py", "--budget", 1.5)
    assert cell["verdict"] == "inconclusive", cell["reason"]


def test_a_probe_that_cannot_take_a_skipped_minute_keeps_its_verdict(cli, write):
    source = "import time\nstarted = time.time()\ndef step(state): assert time.time() - started < 55"
    assert check(cli, write("impatient.py", source))["verdict"] == "clean"


@pytest.mark.parametrize(
    "step",
    [
        "async def step(state): await asyncio.sleep(0); assert asyncio.get_running_loop() is state; malloc(500)",
        "def step(state): return state.run_in_executor(None, malloc, 500)",
        "def step(state): yield; malloc(500)",
        "async def step(state): yield; malloc(500)",
    ],
)
def test_async_and_generator_steps_run_on_one_loop(cli, write, step):
    start = "import asyncio, ctypes\nmalloc = ctypes.CDLL(None).malloc\n"
    cell = check(cli, write("app.py", f"{start}async def setup(ctx): return asyncio.get_running_loop()\n{step}"))
    assert (cell["verdict"], cell["bytes_per_step"]) == ("leak", pytest.approx(512, rel=0.1)), cell["reason"]


def test_memory_in_arrows_pool_counts_as_arrow_counts_it(cli, write):
    source = "import pyarrow\nkept = []\ndef step(state): kept.append(pyarrow.allocate_buffer(50 << 20))"
    cell = check(cli, write("pool.py", source))
    assert (cell["verdict"], cell["bytes_per_step"]) == ("leak", pytest.approx(50 << 20, rel=0.02)), cell["reason"]
    assert cell["samples"]["bundled"] == ["pyarrow"]


def test_files_in_shared_memory_count_and_none_is_left(cli, write, backend, marker):
    source = f"""
        import itertools, multiprocessing
        names, lock = itertools.count(), multiprocessing.get_context("spawn").Lock()
        def step(state):
            with open("/dev/shm/{marker}-%d" % next(names), "wb") as file: file.write(bytes(1 << 20))
    """
    before = set(os.listdir("/dev/shm"))
    done = cli("run", SMALL, "--probe", write("shm.py", source), "--backend", backend, "--memory", "300M", "--json")
    (cell,) = done.json["cells"]
    left = set(os.listdir("/dev/shm")) - before
    if cell["samples"].get("shares_shm"):
        for name in filter(lambda name: name.startswith(marker), left):
            os.unlink(f"/dev/shm/{name}")
        pytest.skip("this system gives a user no mount namespace")
    assert (cell["verdict"], cell["bytes_per_step"]) == ("growing", pytest.approx(1 << 20, rel=0.02)), cell["reason"]
    assert not [name for name in left if name.startswith((marker, "sem.mp-"))]


def test_a_file_that_is_already_in_shared_memory_can_be_read(cli, write, marker):
    model = Path("/dev/shm", marker)
    model.write_text("weights")
    try:
        cell = check(cli, write("reads.py", f"assert open('{model}').read() == 'weights'\n{NOOP}"))
    finally:
        model.unlink()
    assert cell["verdict"] == "clean", cell["reason"]


@pytest.mark.parametrize("stride", [64, 4096], ids=["part of it", "all of it"])
def test_reading_a_mapped_file_is_clean_on_both_back_ends(cli, write, backend, stride):
    source = f"""
        import itertools, mmap, tempfile
        file, pages = tempfile.TemporaryFile(), itertools.count()
        file.truncate(1 << 28)
        data = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        def step(state): data[next(pages) * {stride} % len(data)]
    """
    (cell,) = cli("run", SMALL, "--probe", write("rows.py", source), "--backend", backend, "--json").json["cells"]
    assert cell["verdict"] == "clean", cell["reason"]


def test_a_mapping_that_is_never_touched_is_named_beside_the_rate(cli, write):
    source = """
        import mmap
        kept = []
        def step(state): kept.append(mmap.mmap(-1, 65536, flags=mmap.MAP_PRIVATE))
    """
    cell = check(cli, write("mappings.py", source))
    assert (cell["verdict"], cell["holder"]) == ("leak", "mappings.kept[...]")
    assert cell["bytes_per_step"] < 1024
    assert "Mappings grew by 64 KiB per step" in cell["reason"]


@pytest.mark.slow
def test_a_loss_inside_a_librarys_own_jemalloc_is_proved(cli):
    (cell,) = cli("run", "polars==1.25.2", "--probe", "polars_extend", "--backend", "local", "--json").json["cells"]
    assert (cell["verdict"], cell["evidence"], cell["bytes_per_step"]) == ("leak", "lost", pytest.approx(96, rel=0.25))


def test_where_no_scan_can_run_the_cell_says_so(cli, write, library_path):
    cell = check(cli, write("leaky.py", LEAKY), "--env", f"LD_PRELOAD={library_path('libjemalloc.so.2')}")
    assert (cell["verdict"], cell["evidence"]) == ("growing", "trend")
    assert "No scan for lost memory was possible: no process uses glibc's allocator" in cell["reason"]


def test_the_thread_that_measures_a_child_has_started_before_the_child_can_exit(cli, write):
    source = """
        import os, _thread
        def step(state):
            if not (pid := os.fork()):
                os._exit(_thread._count() - threads)
            assert os.waitpid(pid, 0)[1] >> 8 == 1
        threads = _thread._count()
    """
    assert check(cli, write("forks.py", source), "--budget", 2)["verdict"] != "error"


def test_a_child_keeps_its_own_sitecustomize(cli, write, tmp_path):
    (tmp_path / "site").mkdir()
    write("site/sitecustomize.py", "MARK = 7")
    child = [sys.executable, "-c", "import sitecustomize; assert sitecustomize.MARK == 7"]
    probe = write("parent.py", f"import subprocess\nsubprocess.check_call({child})\n{NOOP}")
    assert subprocess.call(child, env={"PYTHONPATH": str(tmp_path / "site")}) == 0
    assert check(cli, probe, "--env", f"PYTHONPATH={tmp_path / 'site'}")["verdict"] == "clean"


def test_a_collection_drops_the_names_in_pythons_attribute_cache():
    source = """if 1:
        import sys
        from leakmatrix.agent.inside.collector import Collector
        name = "field_%d" % len(sys.argv)
        getattr(sys.stdout, name, None)
        before = sys.getrefcount(name)
        Collector(int).collect(0, True)
        print(before - sys.getrefcount(name))
    """
    assert subprocess.check_output([sys.executable, "-c", source], text=True, timeout=60) == "1\n"
