import csv
import json
from pathlib import Path
from xml.etree import ElementTree

import jsonschema
import leakmatrix
import msgspec
import pytest
from leakmatrix.analysis.overview import Overview
from leakmatrix.report.exports import write_report
from leakmatrix.report.markdown import summary
from leakmatrix.report.results_json import schemas
from markdown_it import MarkdownIt

from tests.report.scripted import cell, history, saved, showcase

DOCS = Path(__file__).parents[2] / "docs"


@pytest.mark.parametrize("name", ["cell.schema.json", "report.schema.json"])
def test_the_published_schemas_are_current(name):
    assert json.loads((DOCS / name).read_bytes()) == json.loads(schemas()[name]), "Run: python -m tests.reference"


def test_a_stored_cell_fits_its_schema():
    stored = json.loads(msgspec.json.encode(cell(verdict="leak")))
    jsonschema.validate(stored, json.loads((DOCS / "cell.schema.json").read_bytes()))


def test_report_merges_folders_and_names_what_it_cannot_read(cli, tmp_path):
    saved(tmp_path / "shards/1", history("cL"))
    saved(tmp_path / "shards/2", history("  c"))
    (tmp_path / "shards/2/cells/cut.json").write_text('{"format": 1, "ke')
    (tmp_path / "shards/2/cells/newer.json").write_text('{"format": 99}')
    done = cli("report", "shards", "--out", "site", "--json")
    assert done.status == 0
    assert "cut.json" in done.stderr
    assert "newer.json: format 99" in done.stderr
    assert done.json == json.loads((tmp_path / "site/results.json").read_bytes())
    jsonschema.validate(done.json, json.loads((DOCS / "report.schema.json").read_bytes()))
    [leak] = done.json["leaks"]
    assert (leak["last_clean"], leak["first_bad"], leak["first_fixed"]) == ("1.0.0", "1.1.0", "1.2.0")


@pytest.mark.parametrize("source", ["absent", "."])
def test_report_of_nothing_is_a_wrong_call_that_writes_nothing(cli, tmp_path, source):
    assert cli("report", source, "--out", "site").status == 2
    assert not (tmp_path / "site").exists()


def test_report_replaces_its_own_files_and_no_others(cli, tmp_path):
    results = saved(tmp_path / "results", history("L"))
    write_report(history("c"), results)
    write_report(history("c"), results)
    (results / "junit.xml").write_text("<testsuites/>")
    done = cli("report", results, "--out", results)
    assert (done.status, (results / "junit.xml").read_text()) == (2, "<testsuites/>")
    assert "junit.xml was not written by leakmatrix" in done.stderr


def test_junit_passes_no_cell_that_lacks_an_answer(tmp_path):
    write_report(history("LQBc?u!", reason="a\0b\x1b<c>\uffff"), tmp_path)
    root = ElementTree.parse(tmp_path / "junit.xml").getroot()
    outcomes = [case[0].tag for case in root.iter("testcase")]
    assert outcomes == ["failure", "system-out", "system-out", "system-out", "error", "skipped", "error"]
    assert [root.get(name) for name in ("tests", "failures", "errors", "skipped")] == ["7", "1", "2", "1"]


def test_csv_holds_no_formula(tmp_path):
    write_report([cell("+1", "leak", package="=cmd()", probe="@x", reason='\t=1,"2"\n3', advice=" -2")], tmp_path)
    with (tmp_path / "results.csv").open(newline="") as stream:
        [row] = csv.DictReader(stream)
    texts = [row[name] for name in ("package", "version", "probe", "reason", "advice")]
    assert texts == ["'=cmd()", "'+1", "'@x", '\'=1,"2" 3', "' -2"]
    assert float(row["bytes_per_step"]) == 38


def test_markdown_renders_foreign_text_as_text():
    hostile = "<b>x</b>|![a](b)`c`**d**\n# e\\"
    cells = [cell(hostile, "leak", package=hostile, probe=hostile, operation=hostile)]
    tokens = MarkdownIt().enable("table").parse(summary(Overview(cells)).decode())
    inline = [child for token in tokens for child in token.children or ()]
    assert {child.content for child in inline if child.type == "html_inline"} == {"<br>"}
    assert not {"image", "link_open", "code_inline"} & {child.type for child in inline}
    assert [token.type for token in tokens].count("td_open") == 2
    assert "<b>x</b>|![a](b)`c`**d** # e\\" in {child.content for child in inline}


def test_markdown_stays_under_the_limit_of_a_step_summary():
    cells = [cell(verdict="leak", probe=f"p{n}", operation="x" * 200, package="y" * 200) for n in range(2600)]
    content = summary(Overview(cells))
    assert len(content) < 1 << 20
    assert content.endswith(b"The rest is in the site.\n")


def test_load_gives_a_row_for_each_cell(tmp_path):
    saved(tmp_path, showcase())
    (tmp_path / "cells/cut.json").write_text("{")
    with pytest.warns(UserWarning, match="cut.json"):
        frame = leakmatrix.load(str(tmp_path))
    assert len(frame) == len(showcase())
    assert frame.query("probe == 'empty_array' and verdict == 'leak'").bytes_per_step.tolist() == [38] * 9
    assert frame.query("verdict == 'error'").bytes_per_step.isna().all()


def test_load_of_nothing_has_the_documented_columns(tmp_path):
    frame = leakmatrix.load(tmp_path)
    assert frame.empty
    assert [name for name in frame.columns if f"`{name}`" not in (DOCS / "reports.md").read_text()] == []
