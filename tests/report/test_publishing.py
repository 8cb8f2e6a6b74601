import msgspec
import pytest
from leakmatrix.results.store import MAX_CELL_BYTES, read_all

from reports.publish import publish
from tests.report.scripted import cell, history, saved


def line(one):
    return msgspec.json.encode(one) + b"\n"


def test_a_file_of_many_cells_opens_beside_single_ones_and_names_its_bad_lines(tmp_path):
    first, second, third, fourth = history("cLcL")
    saved(tmp_path, [first])
    content = b"\xef\xbb\xbf" + line(second).replace(b"\n", b"\r\n") + b"\n{cut\n" + line(third)
    (tmp_path / "cells/demo.jsonl").write_bytes(content + b" " * (MAX_CELL_BYTES + 1) + line(fourth))
    skipped = []
    assert list(read_all([tmp_path], skipped.append)) == [first, second, third]
    assert [message.split(": ")[0].partition(", ")[2] for message in skipped] == ["line 3", "from line 5"]


def test_publishing_keeps_cells_as_they_were_stored_and_replaces_only_those_measured_again(tmp_path):
    old = history("cL", framework="demo")
    saved(tmp_path / "reports/results", old)
    publish([], tmp_path / "reports")
    again = cell("1.1.0", framework="demo", date="2026-02-01T00:00:00Z")
    publish([saved(tmp_path / "new", [again])], tmp_path / "reports")
    [file] = (tmp_path / "reports/results/cells").iterdir()
    assert (file.name, file.read_bytes()) == ("demo.jsonl", line(old[0]) + line(again))
    assert "| demo | 1.0.0 | 🟩🟩 |" in (tmp_path / "reports/README.md").read_text()


@pytest.mark.parametrize(
    ("old_evidence", "new_verdict", "new_method", "machines"),
    [
        ("trend", "leak", 3, {"new"}),
        ("trend", "bounded", 3, {"new"}),
        ("trend", "inconclusive", 3, {"old", "new"}),
        ("trend", "clean", 2, {"old", "new"}),
        ("lost", "clean", 3, {"old", "new"}),
    ],
)
def test_only_unproved_growth_gives_way_to_another_machine_and_only_to_a_newer_methods_answer(
    tmp_path, old_evidence, new_verdict, new_method, machines
):
    old = cell(verdict="leak", evidence=old_evidence, machine="old", framework="demo")
    new = cell(verdict=new_verdict, machine="new", framework="demo")
    old.samples.method, new.samples.method = 2, new_method
    saved(tmp_path / "results", [old, new])
    publish([], tmp_path)
    assert {each.machine.id for each in read_all([tmp_path / "results"], pytest.fail)} == machines


def test_a_leak_has_an_upstream_report_until_a_release_fixes_it(tmp_path):
    *before, fixed = history("cLc", framework="demo")
    saved(tmp_path / "results", before)
    publish([], tmp_path)
    [report] = (tmp_path / "upstream").iterdir()
    assert report.read_text().startswith("# demo 1.1.0 loses 38 B per call")
    assert f"(upstream/{report.name})" in (tmp_path / "README.md").read_text()
    publish([saved(tmp_path / "second", [fixed])], tmp_path)
    assert not report.exists()


@pytest.mark.parametrize(("extra", "why"), [(b"{cut\n", "line 2"), (line(cell(package="mine")), "not: mine")])
def test_publishing_changes_nothing_if_a_cell_is_damaged_or_a_users_own(tmp_path, extra, why):
    file = tmp_path / "results/cells/demo.jsonl"
    file.parent.mkdir(parents=True)
    file.write_bytes(content := line(cell(framework="demo")) + extra)
    with pytest.raises(SystemExit, match=why):
        publish([], tmp_path)
    assert file.read_bytes() == content
