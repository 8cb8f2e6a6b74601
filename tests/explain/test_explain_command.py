import json
import shlex

import pytest

KEEPS_OBJECTS = """
    class Ticket:
        __slots__ = ("payload",)

    kept = []

    def issue():
        ticket = Ticket()
        ticket.payload = bytes(1000)
        return ticket

    def step(state):
        kept.append(issue())
"""
MAPS_MEMORY = """
    import mmap

    kept = []

    def step(state):
        kept.append(mmap.mmap(-1, 60_000, mmap.MAP_PRIVATE))
"""


def total(entries):
    return sum(entry["bytes_per_step"] for entry in entries)


@pytest.mark.slow
def test_python_objects_are_named_by_type_and_line(cli, write, tmp_path):
    probe = write("tickets.py", KEEPS_OBJECTS)
    done = cli("explain", "--probe", probe, "--json", "--markdown", "bug.md")
    assert done.status == 0, done.stderr
    cell, explanation = done.json, done.json["explanation"]
    assert explanation["bytes_per_step"] == pytest.approx(cell["bytes_per_step"], rel=0.05)
    assert [entry["name"] for entry in explanation["types"]][:2] == ["bytes", "tickets.Ticket"]
    assert explanation["lines"][0]["stack"] == ["tickets.py:9", "tickets.py:13"]
    assert str(tmp_path) not in done.stdout
    (stored,) = tmp_path.glob("leakmatrix-results/cells/*.json")
    assert json.loads(stored.read_text())["explanation"] == explanation
    report = (tmp_path / "bug.md").read_text()
    assert "leakmatrix explain --probe tickets.py" in report
    assert "| tickets.Ticket |" in report


def test_a_native_leak_leads_into_its_library(cli, tmp_path):
    done = cli("explain", "ujson==5.4.0", "--probe", "ujson_big_int", "--backend", "local", "--json", "--markdown", "b")
    assert done.status == 0, done.stderr
    (entry,) = done.json["explanation"]["stacks"]
    assert " in ujson." in entry["name"]
    assert any(frame.startswith("JSONToObj in ujson.") for frame in entry["stack"])
    assert entry["bytes_per_step"] == pytest.approx(48, rel=0.01)

    command = next(line for line in (tmp_path / "b").read_text().splitlines() if line.startswith("leakmatrix "))
    again = cli(*shlex.split(command)[1:])
    assert "JSONToObj" in again.stdout
    assert "of the measured growth" in again.stdout


@pytest.mark.slow
def test_symbols_are_resolved_in_a_container(cli, docker_engine):
    done = cli("explain", "multidict==4.7.0", "--probe", "multidict_iteration", "--backend", "docker", "--json")
    assert done.status == 0, done.stderr
    explanation = done.json["explanation"]
    assert total(explanation["stacks"]) == pytest.approx(done.json["bytes_per_step"], rel=0.05)
    # The view that the library leaks holds on to a MultiDict, which Python code made.
    assert any(entry["name"].startswith("multidict_keysview_new in _multidict.") for entry in explanation["stacks"])
    assert explanation["types"][0]["name"] == "multidict._multidict.MultiDict"
    again = cli("explain", "--probe", "multidict_iteration", "--image", done.json["environment"]["image"])
    assert "multidict_keysview_new in _multidict." in again.stdout, again.stderr


@pytest.mark.slow
@pytest.mark.parametrize("target", [[], ["six==1.16.0", "--python", "3.7", "--backend", "local"]], ids=["here", "3.7"])
def test_mappings_are_counted_in_whole_pages(cli, write, target):
    done = cli("explain", *target, "--probe", write("maps.py", MAPS_MEMORY), "--json")
    assert done.status == 0, done.stderr
    explanation = done.json["explanation"]
    assert "memray" in explanation["profiler"]
    # The pages are never touched, so the cell gives their growth beside its rate.
    (mapped,) = (growth["per_step"] for growth in done.json["growing"] if growth["counter"] == "mapped")
    assert total(explanation["stacks"]) == pytest.approx(mapped, rel=0.01)
    assert explanation["stacks"][0]["bytes_per_step"] >= 61_440


@pytest.mark.parametrize(
    ("source", "status", "words"),
    [
        ("def step(state): pass", 0, "That is no leak, so nothing was profiled."),
        (
            "import os\ndef step(state): os.dup(0)",
            0,
            "cannot see the growth in open descriptors. Nothing was profiled.",
        ),
        ("def step(state): 1 / 0", 125, "No leak was shown"),
    ],
)
def test_says_why_it_profiles_nothing(cli, write, source, status, words):
    done = cli("explain", "--probe", write("probe.py", source), "--json")
    assert (done.status, done.json["explanation"]) == (status, None)
    assert words in done.stderr


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["mxnet-mkl>=1.2,<1.4"], "releases, and explain profiles one"),
        (["mxnet-mkl==1.3.1", "--python", "2.7,3.6"], "one cell"),
        (["--backend", "docker"], "builds nothing"),
        (["--with", "numpy"], "builds nothing"),
    ],
)
def test_refuses_more_or_less_than_one_cell(cli, tmp_path, arguments, words):
    done = cli("explain", "--probe", "empty_ndarray", *arguments)
    assert done.status == 2
    assert words in done.stderr
    assert not list(tmp_path.iterdir())


@pytest.mark.slow
def test_a_line_is_found_in_arrows_own_pool(cli, write):
    source = """
        import pyarrow
        kept = []

        def step(state):
            pyarrow.array(range(100))
            kept.append(pyarrow.array([b"x" * (1 << 20)]))
    """
    done = cli("explain", "--probe", write("batches.py", source))
    assert done.stdout.startswith("Held by: batches.kept[...]\nYour line: batches.py:7"), done.stdout
