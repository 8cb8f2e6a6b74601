import csv
import re
import shlex
from pathlib import Path

import pytest
from leakmatrix.catalogue.probes import load_probe
from leakmatrix.report.site.charts import charts_of, drawable
from leakmatrix.results.store import read_all
from playwright.sync_api import expect

from benchmarks.harness import CASES, is_right
from tests.report.scripted import drawn_rise

REPORTS = Path(__file__).parents[2] / "reports"


@pytest.fixture(scope="module")
def published():
    return list(read_all([REPORTS / "results"], pytest.fail))


def test_every_published_cell_is_of_the_catalogues_present_probe(published):
    hashes = {name: load_probe(name).sha256 for name in {cell.probe for cell in published}}
    assert {cell.probe for cell in published if cell.probe_file.sha256 != hashes[cell.probe]} == set()


def test_no_published_answer_contradicts_a_known_one(published):
    with (CASES / "truth.csv").open() as table:
        known = {(row["probe"], row["package"], row["version"], row["python"]): row for row in csv.DictReader(table)}
    pairs = [(cell, known.get((cell.probe, cell.package, cell.version, cell.python))) for cell in published]
    pairs = [(cell, row["truth"]) for cell, row in pairs if row and cell.verdict.is_answer]
    assert pairs
    assert [cell.command for cell, truth in pairs if not is_right(truth, cell.verdict)] == []


def test_no_clean_cell_is_drawn_climbing_and_no_leak_flat(published):
    rises = {
        cell.command: (cell.verdict, drawn_rise(charts_of(drawable(cell), None)[0]))
        for cell in published
        if cell.verdict in ("clean", "leak")
    }
    assert {command: rise for command, (verdict, rise) in rises.items() if verdict == "clean" and rise > 1 / 3} == {}
    assert {command: rise for command, (verdict, rise) in rises.items() if verdict == "leak" and rise < 1 / 3} == {}


def test_the_published_files_are_small_and_name_no_machines_folder():
    files = [path for path in REPORTS.rglob("*") if path.is_file()]
    assert sum(path.stat().st_size for path in files) < 40_000_000
    assert (REPORTS / "site/index.html").stat().st_size < 300_000
    assert [path.name for path in files if re.search(rb"(?<![\w.])/(home|root|work)/", path.read_bytes())] == []


def test_a_reader_finds_a_release_and_its_reproduce_command_gives_the_same_verdict(visit, cli, docker_engine):
    with visit(REPORTS / "site/index.html") as page:
        page.get_by_role("searchbox").fill("ujson 5.4.0")
        page.keyboard.press("Enter")
        cell = page.locator("article", has_text="ujson_big_int on")
        expect(cell).to_contain_text("docker, lock")
        expect(cell.locator(".badge")).to_contain_text("leak")
        command = cell.locator("dd .paste code").inner_text()
    assert cli(*shlex.split(command)[1:], "--json").json["cells"][0]["verdict"] == "leak"
