"""Holders and their limits, in real processes. The horizons are cut short, so that only an experiment can tell."""

import json
from pathlib import Path

import pytest
from click.testing import CliRunner
from leakmatrix.cli.check_command import command
from leakmatrix.verdict import pacing, thresholds

CASES = Path(__file__).parents[2] / "benchmarks/cases"
START = "import collections, itertools, random, threading, time\nkeys, cache = itertools.count(), {}\n"


@pytest.fixture
def check(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    for name, steps in (("FLAT", 2000), ("HELD", 4000), ("LONG", 8000)):
        monkeypatch.setattr(thresholds, name, ((steps, 0.0),))
    monkeypatch.setattr(thresholds, "BACKGROUND_SECONDS", 0.1)
    monkeypatch.setattr(pacing, "EARLY_SECONDS", 0)

    def run(source, *options):
        Path("app.py").write_text(source)
        done = CliRunner().invoke(command, ["app.py", "--json", "--budget", "20", *options], catch_exceptions=False)
        return json.loads(done.stdout)

    return run


def probe(body, start=""):
    lines = "\n".join(f"    {line}" for line in ["global cache", "n = next(keys)", *body.splitlines()])
    return f"{START}{start}\ndef step(state):\n{lines}\n"


def as_probe(case):
    """Its `handle`, without the loop that sleeps."""
    source = (CASES / f"limits/{case}.py").read_text().partition("\nn = 0\n")[0]
    return f"{source}\nimport itertools\nkeys = itertools.count(1)\ndef step(state): handle(next(keys))\n"


@pytest.mark.parametrize(
    ("case", "holder", "entries"),
    [
        ("byte_budget", "app.c.d[...]", 60_000),
        ("cap_from_float_mb", "app.cache[...]", 60_000),
        ("clear_when_full", "app.cache[...]", 200_000),
        ("fifo_dict", "app.cache[...]", 50_000),
        ("finite_keys", "app.cache[...]", 100_000),
        ("ordereddict_lru", "app.lru.data[...]", 100_000),
        ("sweep_every_5000", "app.cache[...]", 50_000),
    ],
)
def test_a_cap_in_the_code_is_found_with_its_size(check, case, holder, entries):
    cell = check(as_probe(case))
    assert (cell["verdict"], cell["holder"]) == ("bounded", holder), cell["reason"]
    assert cell["samples"]["traces"][0]["limits"][-1]["entries"] == pytest.approx(entries, rel=0.25)


@pytest.mark.parametrize(
    ("case", "holder"),
    [
        ("evicts_into_a_list", "app.evicted[...]"),
        ("evicts_wrong_key", "app.cache[...]"),
        ("random_id_1e12", "app.sessions[...]"),
        ("ttl_only_on_read", "app.cache[...]"),
        ("unused_unregister", "app.bus.subs[...]"),
    ],
)
def test_a_leak_that_looks_like_a_cache_is_a_leak(check, case, holder):
    cell = check(as_probe(case))
    assert (cell["verdict"], cell["holder"]) == ("leak", holder), cell["reason"]


ADD, OLDEST = "cache[n] = bytes(100)\n", "cache.pop(next(iter(cache)))"
SWEEP = "for key in [key for key, (due, _) in cache.items() if due < time.time()]: del cache[key]"
LIMITED = {
    "replaced when full": probe(f"{ADD}if len(cache) > 90_000: cache = {{}}"),
    "two watermarks": probe(f"{ADD}if len(cache) > 90_000:\n    while len(cache) > 70_000: {OLDEST}"),
    "refuses new entries": probe(f"if len(cache) < settings['most']: {ADD}", "settings = {'most': 90_000}"),
    "a default argument": probe(
        f"{ADD}trim(cache)", f"def trim(cache, most=90_000):\n    if len(cache) > most: {OLDEST}"
    ),
    "whole megabytes": probe(f"{ADD}if len(cache) * 1024 > MOST_MB * 1024 * 1024: {OLDEST}", "MOST_MB = 64"),
    "a slice": probe("log.append(bytes(100))\ndel log[:-90_000]", "log = []"),
    "an hour, swept seldom": probe(f"cache[n] = time.time() + 3600, bytes(100)\nif n % 50_000 == 0:\n    {SWEEP}"),
    "an hour": probe(
        "log.append((time.time(), bytes(100)))\nwhile log[0][0] < time.time() - 3600: log.popleft()",
        "log = collections.deque()",
    ),
    "an array": probe("rows[n % len(rows)] = 1", "import numpy\nrows = numpy.zeros((100_000, 128))"),
}
UNLIMITED = {
    "a number that only switches it": probe(f"if len('a payload') < 10_000: {ADD}"),
    "evicts too few": probe(f"{ADD}cache[-n] = 0\nif len(cache) > 90_000: {OLDEST}"),
    "evicts all but a few": probe(f"{ADD}if len(cache) > 90_000 and n % 10: {OLDEST}"),
    "on for half of the time": probe(f"if n % 180_000 < 90_000: {ADD}"),
    "fails when full": probe(f"{ADD}assert len(cache) < 90_000"),
    "the cap is another's": probe(f"{ADD}log.append(n)\nif len(log) > 1000: del log[0]", "log = []"),
    "a cap beyond memory": probe(f"{ADD}if len(cache) > 2_000_000_000: {OLDEST}"),
    "a cap that grows": probe(f"{ADD}if len(cache) > most[0]: most[0] *= 2; {OLDEST}", "most = [90_000]"),
    "stops when a token expires": probe(f"if time.time() < expires: {ADD}", "expires = time.time() + 3600"),
    "a month": probe(
        "log.append((time.time(), bytes(100)))\nwhile time.time() - log[0][0] > LIFETIME: log.popleft()",
        "log, LIFETIME = collections.deque(), 30 * 86400",
    ),
    "only some expire": probe(
        "log.append((time.time(), n))\n"
        f"{ADD}while log[0][0] < time.time() - 30:\n    if (key := log.popleft()[1]) % 5: del cache[key]",
        "log = collections.deque()",
    ),
    "nearly all expire": probe(
        "log.append((time.time(), n))\n"
        f"{ADD}while log[0][0] < time.time() - 30:\n    if (key := log.popleft()[1]) % 25: del cache[key]",
        "log = collections.deque()",
    ),
    "a switched leak beside a cap": probe(
        f"{ADD}if len(cache) > 90_000: {OLDEST}\nif len('a payload') < 10_000: log.append(bytes(50))", "log = []"
    ),
    "an array that is doubled": probe(
        "global rows\nif n == len(rows): rows = numpy.resize(rows, (2 * n, 128))\nrows[n] = 1",
        "import numpy\nrows = numpy.zeros((100_000, 128))",
    ),
    "work that is not always finished": probe(
        f"{ADD}jobs.put(n)",
        "import queue\njobs = queue.Queue(8)\ndef work():\n    while True:\n"
        "        if (n := jobs.get()) % 3: del cache[n]\n"
        "threading.Thread(target=work, daemon=True).start()",
    ),
}


@pytest.mark.parametrize("kind", LIMITED)
def test_other_ways_to_write_a_limit(check, kind):
    cell = check(LIMITED[kind])
    assert (cell["verdict"], cell["evidence"]) == ("bounded", "held"), cell["reason"]


def test_a_lifetime_is_given_as_it_is_written_and_not_as_an_experiment_changed_it(check):
    assert check(LIMITED["an hour, swept seldom"])["samples"]["traces"][0]["limits"][-1]["seconds"] == 3720


@pytest.mark.parametrize("kind", UNLIMITED)
def test_no_experiment_excuses_a_leak(check, kind):
    cell = check(UNLIMITED[kind])
    assert cell["verdict"] == ("growing" if "array" in kind else "leak"), cell["reason"]


def test_a_queue_that_drains_when_the_steps_pause_is_a_backlog(check):
    start = "from concurrent.futures import ThreadPoolExecutor\npool = ThreadPoolExecutor(1)"
    cell = check(probe("pool.submit(lambda data: time.sleep(0.0002), bytes(5000))", start))
    assert (cell["verdict"], cell["holder"]) == ("backlog", "app.pool._work_queue.<list>[...]"), cell["reason"]


def test_a_native_object_is_named_by_the_users_name_for_it(check):
    cell = check((CASES / "limits/sqlite_in_memory.py").read_text())
    assert (cell["verdict"], cell["holder"]) == ("leak", "app.AUDIT.db"), cell["reason"]
    assert [cell["findings"][0][key] for key in ("types", "kept_by", "line")] == [
        ["sqlite3.Connection"],
        "workload",
        "app.py:17",
    ]
    assert "If your code puts nothing into it, then its library does" in cell["advice"]


def test_a_small_container_that_cannot_be_tested_does_not_hide_a_native_holder(check):
    start = 'import sqlite3\ndb, seen = sqlite3.connect(":memory:"), []\ndb.execute("create table t(a)")'
    body = 'db.execute("insert into t values (?)", ("x" * 2000,))\nseen.append(n)'
    cell = check(probe(body, start), "--no-sandbox")
    half_a_page = 2200  # with SQLite's header
    assert (cell["holder"], cell["findings"][0]["bytes_per_step"]) == ("app.db", pytest.approx(half_a_page, rel=0.2))


def test_a_librarys_private_table_is_blamed_on_what_the_user_gives_it(check):
    cell = check(probe("logger.getChild(str(n))", "import logging\nlogger = logging.getLogger('app')"))
    finding = cell["findings"][0]
    assert (cell["verdict"], finding["kept_by"], finding["line"]) == ("leak", "logging", "app.py:8"), cell["reason"]
    assert finding["types"] == ["logging.Logger"]
    assert cell["advice"].startswith("app.logger gains an entry inside logging")


@pytest.mark.parametrize(("beside", "verdict"), [("", "clean"), ("log.append(bytes(30))", "leak")])
def test_an_allowed_holder_is_listed_and_does_not_decide(check, beside, verdict):
    cell = check(probe(ADD + beside, "log = []"), "--allow", "app.cache")
    assert (cell["verdict"], cell["holder"]) == (verdict, "app.log[...]" if beside else None), cell["reason"]
    assert (cell["findings"][0]["holder"], cell["findings"][0]["verdict"]) == ("app.cache[...]", "clean")


@pytest.mark.parametrize("option", ["--no-sandbox", "--network"])
def test_outside_the_sandbox_no_number_changes_and_no_clock_moves(check, option):
    body = f"{ADD}assert len(cache) < 900_000 and time.time() < started + 3000"
    cell = check(probe(body, "started = time.time()"), option)
    assert (cell["verdict"], cell["holder"]) == ("growing", "app.cache[...]"), cell["reason"]
    assert "only in the sandbox" in cell["reason"]


def test_weighing_runs_no_destructor_against_the_users_files(check, tmp_path):
    start = """
import mmap, os
log, shared = open("log", "w"), mmap.mmap(-1, 1)
class Entry:
    def __del__(self):
        shared[0] = 1
        try: os.write(log.fileno(), b"freed")
        except OSError: os.unlink("log")
"""
    cell = check(probe("cache[n] = Entry()\nassert not shared[0]", start), "--no-sandbox", "--allow", "cache")
    assert cell["verdict"] == "clean", cell["reason"]
    assert (tmp_path / "log").read_text() == ""
