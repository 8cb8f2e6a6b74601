"""No pass without an answer, or on an old one."""

import sys

import pytest
from leakmatrix.catalogue.probes import load_probe
from leakmatrix.catalogue.specs import Recipe, Release
from leakmatrix.plan.cells import Image, PlannedCell
from leakmatrix.running.variables import inherited
from msgspec.structs import replace

from tests.running.helpers import NOOP, SMALL

GATE = ("run", SMALL, "--backend", "local", "--fail-on", "leak", "--probe")
DECLINES = "def setup(ctx): ctx.unavailable('not here')\n" + NOOP
LOSES_IF = "import ctypes, json, os, sys\n{}\ndef step(state):\n    if leaks: ctypes.CDLL(None).malloc(1000)\n"


@pytest.mark.parametrize("others", [(), ("--probe", "fine.py")])
def test_a_gate_fails_if_a_workload_got_no_answer(cli, write, others):
    write("fine.py", NOOP)
    done = cli("run", "--python", sys.executable, "--fail-on", "leak", "--probe", write("no.py", DECLINES), *others)
    assert (done.status, "no cell of no has an answer" in done.stderr) == (125, True)


def test_a_catalogue_probe_that_does_not_apply_fails_a_gate_only_alone(cli, write):
    assert cli(*GATE, "compiled_call").status == 125
    assert cli(*GATE, "compiled_call", "--probe", write("fine.py", NOOP)).status == 0


@pytest.mark.parametrize(
    ("reading", "file", "options"),
    [
        ("leaks = json.load(open('cfg.json'))", "cfg.json", ()),
        ("leaks = json.load(open('data/cfg.json'))", "data/cfg.json", ("--mount", "data")),
        ("sys.path.append(os.path.dirname(__file__) + '/../src')\nfrom app import leaks", "src/app.py", ()),
    ],
)
def test_a_leak_that_came_with_a_file_outside_the_hash_is_seen(cli, write, tmp_path, reading, file, options):
    for folder in ("probes", "data", "src"):
        (tmp_path / folder).mkdir()
    probe = write("probes/reads_config.py", LOSES_IF.format(reading))
    for value, status in (("0", 0), ("100", 1)):
        write(file, "leaks = " * file.endswith(".py") + value)
        done = cli(*GATE, probe, *options)
        assert (done.status, "reused" in done.stderr) == (status, False), done.stderr


def test_a_single_cell_that_is_reused_says_so(cli):
    arguments = ("run", "ujson==5.4.0", "--probe", "ujson_big_int", "--backend", "local")
    assert ["(reused)" in cli(*arguments).stderr for _ in range(2)] == [False, True]


def test_run_and_check_agree_on_the_callers_variables(cli, write):
    probe = write("switch.py", LOSES_IF.format("leaks = os.environ.get('FEATURE') and os.getenv('XDG_X', 1)"))
    variables = {"FEATURE": "1", "XDG_X": "1"}
    ran = cli(*GATE, probe, env=variables)
    assert (ran.status, cli("check", probe, env=variables).status) == (1, 1)
    assert ran.stderr.count("switch.py does not get your XDG_X") == 1


def test_the_callers_installation_stays_out_and_only_their_own_workload_gets_anything(write):
    recipe = Recipe(name="demo", python="3.12", variables=(("NEEDED", "1"),))
    where = {"release": Release(package="demo", version="1"), "source": recipe, "proof": None, "device": "cpu"}
    planned = PlannedCell(**where, probe=load_probe(str(write("mine.py", NOOP))))
    callers = dict.fromkeys(["TOKEN", "NEEDED", "PATH", "PYTHONPATH", "VIRTUAL_ENV", "LD_LIBRARY_PATH", "f%%"], "x")
    assert inherited(planned, callers) == {"TOKEN": "x"}
    assert inherited(replace(planned, probe=load_probe("ujson_big_int")), callers) == {}
    assert inherited(replace(planned, source=Image("shop:1")), callers) == {}
