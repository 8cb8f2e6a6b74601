import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from leakmatrix.catalogue.probes import load_probe
from leakmatrix.catalogue.services import parse_service
from leakmatrix.errors import UsageError

EXAMPLE = Path(__file__).parents[2] / "benchmarks/cases/workloads/service/service.toml"


def test_a_file_saved_on_windows_is_the_same_service(tmp_path):
    path = tmp_path / "service.toml"
    path.write_bytes(EXAMPLE.read_text().replace("\n", "\r\n").replace("path", "\tpath").encode("utf-8-sig"))
    assert load_probe(str(path)).service == load_probe(str(EXAMPLE)).service


def test_a_command_pasted_with_no_break_spaces_is_the_same_command(tmp_path):
    path = tmp_path / "service.toml"
    path.write_text(EXAMPLE.read_text().replace(" --port ", "\xa0--port\xa0"))
    assert "\xa0" in path.read_text()
    assert load_probe(str(path)).service == load_probe(str(EXAMPLE)).service


def test_the_code_that_the_command_names_counts_in_the_hash():
    assert [file.name for file in load_probe(str(EXAMPLE)).files] == ["service.toml", "app.py"]


def test_init_writes_a_service_that_can_be_read(cli, tmp_path):
    assert cli("init", "--service").status == 0
    assert "{port}" in load_probe(str(tmp_path / "service.toml")).service.command


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("[project]\nname = 'x'", "not a service file"),
        ("command = 'serve'", "no request to send"),
        ("command = 'serve'\n[request]\npath = '/'", "two pairs of brackets"),
        ("command = 'a && b'\n[[request]]\npath = '/'", "not run by a shell"),
        ("command = 'a \"b'\n[[request]]\npath = '/'", "no closing quotation"),
        ("command = 'a'\n[[request]]\npath = 'http://example.org/'", "does not start with /"),
        ("command = 'a'\n[[request]]\npath = '/'\nbody = 'a'\njson = 1", "only one of"),
        ("command = 'a'\n[[request]]\npath = '/'\nbody_file = 'a'", "unknown key 'body_file'"),
        ("command = 'a'\n[[request]]\npath = '/'\nbody-file = '../a'", "service file's folder"),
        ("command = 'a'\n[[request]]\npath = '/'\nheaders = { A = \"b\\r\\nC: d\" }", "HTTP does not allow"),
    ],
)
def test_a_mistake_is_named(text, words):
    with pytest.raises(UsageError, match=words):
        parse_service(text, "service.toml")


values = st.one_of(st.text(max_size=12), st.sampled_from(["/", "/a b/é{n}", "get", "a b", 200, 1.5, True, [], ["a"]]))
KEYS = ["path", "method", "status", "json", "body", "body-file", "headers", "other"]


@given(command=values, request=st.dictionaries(st.sampled_from(KEYS), values), tail=st.text(max_size=3))
def test_any_file_gives_requests_that_are_safe_to_send_or_a_message(command, request, tail):
    lines = [f"{key} = {json.dumps(value, ensure_ascii=False)}" for key, value in ({"path": "/"} | request).items()]
    text = f"command = {json.dumps(command, ensure_ascii=False)}\n[[request]]\n" + "\n".join(lines) + "\n" + tail
    try:
        service, _ = parse_service(text, "service.toml")
    except UsageError as error:
        assert str(error).startswith("service.toml")
    else:
        (sent,) = service.requests
        assert sent.path.startswith("/") and sent.path.isascii() and len(f"{sent.method} {sent.path}".split()) == 2
        assert service.command[0]
