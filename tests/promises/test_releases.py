"""Programs written against a release keep working, and its results keep opening. Never edit the fixtures."""

import json
from pathlib import Path

import msgspec
import pytest
from leakmatrix.results.store import read
from leakmatrix.verdict.judgement import Verdict

from tests.promises import surface

RELEASES = sorted(path.parent for path in Path(__file__).parent.glob("*/surface.json"))
FILES = [path for release in RELEASES for path in sorted((release / "cells").iterdir())]
each_release = pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.name)


def recorded(release, part):
    return json.loads((release / "surface.json").read_text())[part]


def contains(whole, part):
    if isinstance(part, dict):
        return all(key in whole and contains(whole[key], value) for key, value in part.items())
    if isinstance(part, list):
        return len(whole) == len(part) and all(map(contains, whole, part))
    return whole == part


def test_the_fixtures_hold_every_verdict():
    assert {read(path).verdict for path in FILES} == set(Verdict) - {Verdict.GROWING}  # no release has stored that yet


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.stem)
def test_a_stored_cell_opens_whole(path):
    assert contains(json.loads(msgspec.json.encode(read(path))), json.loads(path.read_text()))


@each_release
def test_every_flag_is_still_taken(release):
    today = surface.flags()
    for command, options in recorded(release, "flags").items():
        for name, was in options.items():
            (now,) = (shape for names, shape in today[command].items() if set(name.split()) <= set(names.split()))
            assert now["takes_value"] == was["takes_value"], (command, name)
            assert now["repeatable"] >= was["repeatable"], (command, name)
            assert now["required"] <= was["required"], (command, name)
            assert set(now["choices"]) >= set(was["choices"]), (command, name)
        required = [sum(shape["required"] for shape in each.values()) for each in (today[command], options)]
        assert required[0] <= required[1], command


@pytest.mark.slow
def test_every_json_key_is_still_printed(tmp_path):
    today = surface.json_keys(tmp_path)
    for command, was in (each for release in RELEASES for each in recorded(release, "json").items()):
        assert (today[command]["status"], set(was["keys"]) - set(today[command]["keys"])) == (was["status"], set())


@each_release
def test_load_gives_the_same_columns_and_values(release):
    today, was = surface.frame(release / "cells"), recorded(release, "frame")
    assert list(today["types"].items())[: len(was["types"])] == list(was["types"].items())
    assert contains(today["rows"], was["rows"])


def test_a_probe_that_uses_the_whole_interface_runs(cli, tmp_path):
    done = cli("check", surface.CELLS.parent / "probe.py", "--json", "--no-sandbox")  # it writes a file
    assert (done.json["verdict"], done.json["probe_file"]["operation"]) == ("clean", "call")
    assert json.loads((tmp_path / "seen.json").read_text()) == {"device": "cpu", "calls": ["setup", "step", "sync"]}


def test_a_probe_can_still_decline(cli):
    done = cli("check", surface.CELLS.parent / "probe.py", "--json", "--env", "DECLINE=1")
    assert (done.status, done.json["verdict"], done.json["reason"]) == (125, "unavailable", "declined")
