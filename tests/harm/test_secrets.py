"""No word that starts with CANARY may reach a result."""

import json
import shlex
import sys
from pathlib import Path

import pytest
from leakmatrix.catalogue.probes import load_probe, with_options
from leakmatrix.catalogue.specs import Handling, Release
from leakmatrix.environment.interfaces import Origin
from leakmatrix.plan.cells import Interpreter, PlannedCell
from leakmatrix.results.redaction import DECLINED, Redactor, redact
from leakmatrix.running.cells import cell_key, make_cell
from leakmatrix.samples import Failure, Samples
from msgspec.structs import replace

VARIABLES = {
    "MY_TOKEN": "CANARYtoken",
    "CUSTOMER": "CANARYcustomer",
    "DATABASE_URL": "postgres://bob:CANARYurl@db/x",
    "DB_PASS": "CANARYpass",
    "GH_PAT": "CANARY" + "long0" * 200,
}
IN_SOURCE = '''
    """Bills CANARYdocstring."""
    import os
    API_KEY = "CANARYsrc12"
    TOK = os.environ["MY_TOKEN"]
    STORE = {os.environ["CUSTOMER"]: {TOK: []}}
    for i in range(10):
        STORE[os.environ["CUSTOMER"]][TOK].append(os.environ["CUSTOMER"] * 500 + str(i))
'''
IN_ERROR = """
    import os
    def step(s):
        print(open("data.txt").read(), flush=True)
        names = "MY_TOKEN DATABASE_URL DB_PASS GH_PAT".split()
        raise RuntimeError("cannot connect: " + " | ".join([os.path.expanduser("~/x"), *map(os.getenv, names)]))
"""
SERVICE = """
    command = "DB_PASSWORD=CANARYenv1 python app.py {port} --api-key CANARYarg2 --db postgres://bob:CANARYurl3@localhost/x"

    [[request]]
    method = "POST"
    path = "/login?access_token=CANARYquery4"
    headers = { Authorization = "Bearer CANARYauth5", Cookie = "sid=CANARYcookie6", X-User = "CANARYuser8@example.com" }
    json = { user = "bob", password = "CANARYjson11" }
"""
ECHOING_SERVER = """
    import http.server, os, sys
    print(sys.argv, os.environ["DB_PASSWORD"], flush=True)
    class Echo(http.server.BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"]))
            print(self.headers, flush=True)
            self.send_response(403)
            self.end_headers()
            self.wfile.write(body)
    http.server.HTTPServer(("127.0.0.1", int(sys.argv[1])), Echo).serve_forever()
"""


@pytest.fixture
def published(cli, tmp_path):
    """Checks a workload, and gives its outcome once no cell, page or export has been found to hold a secret."""

    def check(*arguments):
        done = cli("check", "--json", "--out", "out", *arguments, env=VARIABLES)
        assert cli("report", "out", "--out", "out/site").status == 0
        files = [path for path in (tmp_path / "out").rglob("*") if path.is_file()]
        assert {"results.csv", "junit.xml"} < {path.name for path in files}
        for text in (done.stdout, *(f"{path.name} {path.read_text()}" for path in files)):
            assert "CANARY" not in text
            assert str(tmp_path) not in text
        return done

    return check


@pytest.fixture
def planned(write):
    def plan(source="def step(state): pass", name="app.py", arguments=(), variables=(), **handling):
        probe = with_options(load_probe(str(write(name, source))), None, (), (), Handling(**handling))
        where = {"release": Release(package="", version=""), "source": Interpreter(Path(sys.executable)), "proof": None}
        return PlannedCell(**where, probe=replace(probe, arguments=arguments), device="cpu", variables=variables)

    return plan


def test_source_arguments_and_the_keys_in_a_holders_path_stay_out(published, write):
    cell = published(write("billing.py", IN_SOURCE), "--", "--password", "CANARYargument").json
    assert (cell["evidence"], cell["holder"].partition(".")[2][:11]) == ("held", "STORE[...][")
    assert cell["command"] == "leakmatrix check billing.py -- ARGUMENTS"


def test_an_error_is_stored_as_its_type_and_frames_and_shown_whole_but_masked(published, write):
    write("data.txt", "CANARYdata")
    done = published(write("tells.py", IN_ERROR))
    assert done.json["reason"] == "The probe raised RuntimeError on line 6"
    assert 'tells.py", line 6, in step' in done.json["samples"]["failure"]["log"]
    assert "cannot connect: ~/x | <MY_TOKEN> | <DATABASE_URL> | <DB_PASS> | <GH_PAT>" in done.stderr
    assert done.stderr.count("CANARY") == done.stderr.count("CANARYdata") == 1


def test_a_services_command_and_requests_stay_out_though_the_server_repeats_them(published, write):
    write("app.py", ECHOING_SERVER)
    done = published(write("shop.toml", SERVICE))
    assert "status 403" in done.json["reason"]
    assert '"password":"<request>"' in done.stderr
    assert "CANARY" not in done.stderr


def test_a_tests_parameters_and_what_it_compared_stay_out(published, write):
    source = """
        import os, pytest
        @pytest.mark.parametrize("token", [os.environ["MY_TOKEN"]])
        def test_login(token):
            assert token == "CANARYexpected"
    """
    write("test_app.py", source)
    done = published("test_app.py::test_login[CANARYtoken]")
    assert done.json["probe"] == "test_app.py::test_login[<MY_TOKEN>]"
    assert "CANARYexpected" in done.stderr


@pytest.mark.parametrize(
    ("said", "stored"),
    [
        ("The probe raised KeyError on line 3: 'CANARY'", "The probe raised KeyError on line 3"),
        ("The probe raised OSError in setup: CANARY: ValueError", "The probe raised OSError in setup"),
        ("The probe raised OSError in setup:\nCANARY", "The probe raised OSError in setup"),
        ("The test failed: AssertionError: assert 1234 == 4321", "The test failed: AssertionError"),
        ("The test failed: assert 1234 == 4321", "The test failed"),
        ("The test failed: CANARY was refused", "The test failed"),
        ("assert 'CANARY' in {}", "assert"),
        ("The script failed: it ended by itself", None),
        ("The probe raised ModuleNotFoundError on line 1: No module named 'six.moves'", None),
        ("The probe raised AttributeError on line 2: module 'six' has no attribute 'ensure_str'", None),
    ],
)
def test_only_our_own_words_and_names_are_stored(planned, said, stored):
    assert Redactor(planned()).reason(said) == (stored or said)
    assert Redactor(planned(include_source=True)).reason(said) == said


@pytest.mark.parametrize(
    ("call", "said", "stored"),
    [
        ("'no GPU: sorry'", "no GPU: sorry", "no GPU: sorry"),
        ("'no row for ' + customer", "no row for CANARY", DECLINED),
        ("KEY", "CANARYkey", DECLINED),
    ],
)
def test_a_probes_reason_to_decline_is_stored_only_if_it_is_fixed_text(planned, call, said, stored):
    plan = planned(f"KEY = 'CANARYkey'\ndef setup(ctx): ctx.unavailable({call})")
    declined = Samples(failure=Failure(kind="unavailable", reason=said))
    assert Redactor(plan).samples(declined).failure.reason == stored


def test_what_a_script_exits_with_stays_out(published, write):
    write("data.txt", "CANARYdata")
    done = published(write("quits.py", "import sys\nfor _ in range(3): sys.exit(open('data.txt').read())\n"))
    assert (done.json["verdict"], "CANARYdata" in done.stderr) == ("error", True)


@pytest.mark.parametrize(
    ("path", "stored"),
    [
        ("app.state['history'][...]", "app.state['history'][...]"),
        ("app.state['alice'][0]", "app.state[...][0]"),
        ("app.state['CANARYliteral']", "app.state[...]"),
        ("app.users[5550123].log", "app.users[...].log"),
        ("app.tenants.CANARYtenant[...]", "app.tenants.<TENANT>[...]"),
    ],
)
def test_a_key_is_named_only_where_the_code_uses_it_as_a_field(planned, path, stored):
    plan = planned("state['history'], state['CANARYliteral'], 'alice'", variables=(("TENANT", "CANARYtenant"),))
    assert Redactor(plan).samples(Samples(warnings={path: 1})).warnings == {stored: 1}


def test_a_link_in_a_requirement_loses_what_unlocks_it(planned):
    plan = replace(planned(), requirements=("demo@https://me:CANARY@host/demo.whl?sig=CANARY",))
    cell = make_cell(plan, Origin(backend=""), Samples(failure=Failure(kind="build", reason=plan.requirements[0])))
    assert cell.requirements == ("demo@https://<credentials>@host/demo.whl?<query>",)
    assert "CANARY" not in repr(cell)


def test_no_hash_can_confirm_a_guess_at_a_variable(planned, monkeypatch):
    """All that a cell takes from the value is four hex digits, which many values share."""
    plans = [planned(variables=(("PIN", pin),)) for pin in ("1111", "2222")]
    assert len({cell_key(plan, Origin(backend="local")) for plan in plans}) == 2
    monkeypatch.setattr("leakmatrix.running.cells._slow_hash", lambda _, text: "abcd" + text)
    assert len({cell_key(plan, Origin(backend="local")) for plan in plans}) == 1


def test_include_source_stores_source_and_arguments_but_no_variable(planned):
    plan = planned("'''Bills.'''\n", arguments=("--rate", "0.000123", "CANARYgiven"), include_source=True)
    plan = replace(plan, variables=(("GIVEN", "CANARYgiven"),))
    cell = make_cell(plan, Origin(backend="local"), Samples(failure=Failure(kind="died", reason="It died.")))
    assert (cell.probe_file.source, cell.probe_file.summary) == ("'''Bills.'''\n", "Bills.")
    assert shlex.split(cell.command)[-5:] == ["--include-source", "--", "--rate", "0.000123", "<GIVEN>"]


def test_a_notebooks_outputs_are_no_part_of_its_source(planned):
    output = {"output_type": "stream", "name": "stdout", "text": ["CANARYrow"]}
    notebook = {
        "nbformat": 4,
        "metadata": {},
        "cells": [{"cell_type": "code", "source": ["x = 1"], "outputs": [output]}],
    }
    plan = planned(json.dumps(notebook), "train.ipynb", include_source=True)
    cell = make_cell(plan, Origin(backend="local"), Samples(failure=Failure(kind="died", reason="It died.")))
    assert cell.probe_file.source.strip() == "x = 1"


def test_the_handling_is_in_the_command_and_in_the_key(planned):
    plans = [planned(**each) for each in ({}, {"network": True}, {"sandbox": False}, {"allow": ("app.SEEN",)})]
    failed = Samples(failure=Failure(kind="died", reason="It died."))
    cells = [make_cell(plan, Origin(backend="local"), failed) for plan in plans]
    assert [shlex.split(cell.command)[3:] for cell in cells] == [
        [],
        ["--network"],
        ["--no-sandbox"],
        ["--allow", "app.SEEN"],
    ]
    assert len({cell.key for cell in cells}) == 4


def test_a_bug_report_says_that_it_holds_the_code_and_brings_its_helpers(cli, write, tmp_path):
    write("helper.py", "def work(): return 'CANARYhelper'\n")
    write("probe.py", "import helper\ndef step(state): helper.work()\n")
    done = cli("explain", "--probe", "probe.py", "--markdown", "bug.md")
    assert done.stderr.index("bug.md will contain your code: probe.py and helper.py") < done.stderr.index("Wrote")
    assert all(text in (tmp_path / "bug.md").read_text() for text in ("helper.work()", "CANARYhelper"))
    (stored,) = tmp_path.glob("leakmatrix-results/cells/*.json")
    assert json.loads(stored.read_text())["probe_file"]["source"] == ""


def test_folders_are_hidden_even_if_the_user_s_name_is_long_enough_to_be_masked(monkeypatch):
    monkeypatch.setenv("HOME", "/home/margaret")
    text = "/home/margaret/acme/app.py: margaret cannot read /home/margaret/x"
    shown = redact(text, Path("/home/margaret/acme"), [("USER", "margaret")])
    assert shown == "<probe>/app.py: <USER> cannot read ~/x"
