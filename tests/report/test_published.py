"""The published results, and the site that is drawn from them, held against the cells themselves."""

import csv
import re
import shlex
from collections import Counter
from pathlib import Path

import pytest
from axe_playwright_python.sync_playwright import Axe
from leakmatrix.analysis.audit import audit
from leakmatrix.analysis.complaints import answers_in
from leakmatrix.analysis.overview import Overview
from leakmatrix.analysis.published_leaks import fitting_leaks
from leakmatrix.catalogue.probes import load_probe
from leakmatrix.cli import main
from leakmatrix.plan.pins.pin_file import Pin
from leakmatrix.report.site.charts import charts_of, drawable
from leakmatrix.report.site.pages import write_site
from leakmatrix.report.site.remedies import bisect_command
from leakmatrix.report.site.timeline import timelines_of
from leakmatrix.results.store import read_all
from leakmatrix.units import size
from leakmatrix.verdict.judgement import Finding, Verdict
from playwright.sync_api import expect

from benchmarks.harness import CASES, is_right
from reports.publish import readme, upstream_reports
from tests.report.scripted import assert_links_resolve, drawn_rise, plain, words

REPORTS = Path(__file__).parents[2] / "reports"


@pytest.fixture(scope="module")
def published():
    return list(read_all([REPORTS / "results"], pytest.fail))


@pytest.fixture(scope="module")
def overview(published):
    return Overview(published)


@pytest.fixture(scope="module")
def site(published, tmp_path_factory):
    return write_site(published, tmp_path_factory.mktemp("published")).parent


@pytest.fixture
def article(overview, site):
    def text_of(package, version, probe):
        row = next(row for row in overview.rows if (row.package, row.version, row.probe) == (package, version, probe))
        return article_of(site, row)

    return text_of


def article_of(site, row):
    page = (site / row.page.partition("#")[0]).read_text()
    return plain(re.search(rf'<article[^>]* id="{row.anchor}".*?</article>', page, re.DOTALL)[0])


def is_proved(cell):
    return cell.verdict == "leak" and cell.evidence in ("lost", "held")


def test_each_package_has_one_file_with_no_cell_twice_and_no_machines_folder(published, overview):
    files = list(REPORTS.glob("results/cells/*"))
    assert {path.name for path in files} == {f"{cell.package}.jsonl" for cell in published}
    assert len(overview.rows) == len(published)
    assert [path.name for path in files if re.search(rb"/(home|root|work)/(?<![\w.]/..../)", path.read_bytes())] == []


def test_the_readme_is_current(overview):
    assert (REPORTS / "README.md").read_text() == readme(overview), "run python reports/publish.py"


def test_the_upstream_reports_are_current(overview, published):
    stored = {path.relative_to(REPORTS).as_posix(): path.read_text() for path in REPORTS.glob("upstream/*")}
    assert stored == upstream_reports(overview, published) != {}, "run python reports/publish.py"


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


def test_each_first_plot_shows_what_its_words_say(published):
    def is_faithful(cell):
        chart = charts_of(drawable(cell), None)[0]
        if cell.verdict in ("bounded", "retained"):
            return 0.75 < max(chart.own.y) / cell.plateau_bytes < 1.45
        return drawn_rise(chart) <= 1 / 3 if cell.verdict == "clean" else drawn_rise(chart) >= 1 / 3

    assert [cell.command for cell in published if cell.verdict.is_answer and not is_faithful(cell)] == []


def test_every_link_leads_somewhere(site):
    assert_links_resolve(site)


def test_a_release_is_said_to_leak_only_with_a_cell_that_proves_it(published, overview):
    growing = [cell for cell in published if cell.verdict.keeps_growing and not cell.probe_file.on_purpose]
    proved = {(cell.package, cell.version) for cell in growing if is_proved(cell)}
    said = {standing: set() for standing in ("leak", "growing")}
    for status in (status for package in overview.packages for status in package.statuses):
        said.get(status.standing, set()).add((status.release.package, status.release.version))
    assert said == {"leak": proved, "growing": {(cell.package, cell.version) for cell in growing} - proved}


def test_no_range_in_a_sentence_covers_a_release_without_that_answer(overview):
    statements = [*overview.leaks, *overview.false_alarms, *(s for one in answers_in(overview) for s in one.statements)]
    packages = {package.name: package.releases for package in overview.packages}
    ranges = 0
    for statement in statements:
        releases = packages[statement.row.package]
        versions = [release.version for release in releases]
        for part in re.split(", | and ", statement.subject.removeprefix(f"{statement.row.package} ")):
            if " to " in part and " from " not in part:
                first, last = map(versions.index, part.split(" to "))
                assert set(releases[first : last + 1]) <= set(statement.releases), statement.sentence
                ranges += 1
    assert ranges > 50


def test_the_package_pages_and_audit_say_the_same_of_every_release(overview, site):
    statuses = [each for package in overview.packages for each in package.statuses if each.answered]
    statuses = [each for each in statuses if not each.release.community and " " not in each.release.version]
    pins = [Pin(name=each.release.package, version=each.release.version) for each in statuses]
    lists = {package.name: words(site / package.page).rpartition("Each release")[2] for package in overview.packages}
    for status, audited in zip(statuses, audit(pins, overview), strict=True):
        if audited.status != "untested":  # Maven's and Intel's archives have no pin of that name
            assert status.headline in audited.summary
            assert f" {status.release.version} {status.label} {status.coverage}" in lists[status.release.package]
    assert "2.12.5 probably leaks 1 of 5 operations tried" in lists["pydantic"]


def test_nobody_is_sent_to_a_release_that_sends_them_on(overview):
    moves = {each.release.name: each.move_to for package in overview.packages for each in package.statuses}
    assert [name for name, target in moves.items() if target and target.move_to] == []
    assert [moves[name].release.version for name in ("numpy 2.2.6", "pandas 2.2.3")] == ["2.5.2", "3.1.0"]


def test_each_bar_runs_from_its_first_bad_release_to_its_fix(overview):
    lanes = [lane for group in timelines_of(overview.packages) for lane in group.lanes]
    assert sum(len(lane.bars) for lane in lanes) == len(overview.leaks)
    for lane in lanes:
        at = {status.release: x for x, status in lane.ticks}
        assert list(at.values()) == sorted(set(at.values())) and 0 < min(at.values()) <= max(at.values()) < 100
        for bar in lane.bars:
            span = bar.statement.span
            assert (bar.stretches[0][0], bar.stretches[-1][1]) == (
                at[span.first_bad.release],
                at[span.last_bad.release],
            )
            assert bar.fixed_at == (span.first_fixed and at[span.first_fixed.release])


@pytest.mark.parametrize(("scheme", "width"), [("light", 1280), ("dark", 360)])
def test_the_front_page_is_the_matrix_with_the_frameworks_first(published, overview, site, visit, scheme, width):
    options = {"color_scheme": scheme, "viewport": {"width": width, "height": 800}, "bypass_csp": True}
    with visit(site / "index.html", **options) as page:
        names = page.locator(".package-row .name").all_inner_texts()
        assert {name.partition("-")[0] for name in names[:6]} == {"mxnet", "openvino", "torch"}
        assert len(names) == len({cell.package for cell in published})
        proved, unproved = (page.locator(f".leak-row.{look}").count() for look in ("leak", "growing"))
        releases = {(cell.package, cell.version) for cell in published if cell.verdict.is_answer}
        expect(page.locator(".lead")).to_contain_text(f"{proved} leaks and {unproved} cases of unproved growth")
        expect(page.locator(".lead")).to_contain_text(f"in {len(releases)} releases")
        expect(page.locator(".leak-row.growing .proved")).to_have_count(0)
        page.get_by_label("Name every leak").check()
        expect(page.locator(".leak-row .name:visible")).to_have_count(len(overview.leaks))
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        results = Axe().run(page, ".marks, .group:first-of-type, #complaints", options={"preload": False})
        assert results.violations_count == 0, results.generate_report()


def test_the_search_finds_a_release_however_it_is_typed(site, visit):
    found = {
        "openvino 2018 R3": "openvino 2018.3.343",
        "openvino 2019.2": "openvino 2019 R2 ",
        "openvino==2019_R1.1": "openvino 2019 R1.1",
        "openvino 2019.2.242": "openvino 2019 R2 ",
        "mxnet 1.3.1": "mxnet-mkl 1.3.1",
        "pytorch=2.1.2": "torch 2.1.2",
        "ujson==5.4.0  # why": "ujson 5.4.0",
        'ujson[x] == 5.4 ; python_version >= "3.8"': "ujson 5.4.0",
        "ujson==5.4.0 \\": "ujson 5.4.0",
        "ujson==5.4.0 --hash=sha256:aa": "ujson 5.4.0",
        '"ujson==5.4.0",': "ujson 5.4.0",
        "pydantic 2.12.5": "pydantic 2.12.5 probably leaks",
        "pydantic 2.15.0": "pydantic 2.15.0 was not measured",  # though pydantic-core 2.15.0 was
        "pandas 2.2.2": "pandas 2.2.2 was not measured, but probably leaks",
    }
    with visit(site / "index.html") as page:
        for typed, first in found.items():
            page.get_by_role("searchbox").fill(typed)
            assert page.locator("#search li").first.inner_text().startswith(first), typed
        expect(page.locator("#search li").nth(1)).to_contain_text("per CSV text read. Not in 3.1.0.")


def test_a_filter_counts_cells_and_not_boxes(published, site, visit):
    cells = [cell for cell in published if cell.package == "grpcio"]
    counts = Counter("leak" if is_proved(cell) else "growing" for cell in cells if cell.verdict.keeps_growing)
    with visit(site / "packages/grpcio.html") as page:
        for look, count in counts.items():
            page.get_by_label("Verdict").select_option(look)
            expect(page.locator("output")).to_have_text(f"{count} of {len(cells)} cells match")
    assert len(counts) == 2


def test_the_openvino_complaint_is_not_cleared_by_a_build_of_the_tag(site, visit):
    with visit(site / "index.html") as page:
        complaint = page.locator(".complaint", has_text="reaches swap")
        expect(complaint.locator(".answer")).to_contain_text(re.compile("Intel confirmed.*cannot clear Intel's binary"))
        expect(complaint.locator(".clean:visible")).to_have_count(0)
        expect(complaint).not_to_contain_text("Nothing to do")


def test_a_budget_does_for_every_release_that_it_is_given_for(published, overview):
    [answer] = (one for one in answers_in(overview) if one.complaint.package == "torch")
    assert answer.statements
    for statement in (each for each in answer.statements if each.row.verdict == "bounded"):
        cells = (cell for cell in published if cell.probe == statement.row.probe and cell.verdict == "bounded")
        assert f"Budget {size(max(cell.plateau_bytes for cell in cells))} " in statement.advice


def test_advice_can_be_used(published, overview, site):
    checked = Counter()
    for row in overview.rows:
        if row.verdict == "inconclusive":
            spent = sum(trace.wall_seconds for trace in published[row.position].samples.traces)
            checked["budget"] += 1
            assert float(re.search(r"Rerun with --budget (\d+)", article_of(site, row))[1]) > spent
        if row.descriptors_per_step:
            checked["descriptors"] += 1
            assert "0 B to 0 B" not in article_of(site, row)
        if row.own_build and row.applies:
            checked["build"] += 1
            assert re.search("PATH (is the Python interpreter|lists the jars)", article_of(site, row))
    assert len(checked) == 3


def test_every_printed_command_is_one_that_the_tool_takes(overview):
    leaks = [leak for package in overview.packages for status in package.statuses for leak in status.leaks]
    commands = [row.command for row in overview.rows if row.applies] + list(filter(None, map(bisect_command, leaks)))
    shapes = {
        tuple(word for word in shlex.split(each) if word.startswith("--") or word == "bisect"): each
        for each in commands
    }
    assert any("bisect" in shape for shape in shapes)
    for command in shapes.values():
        _, verb, *arguments = shlex.split(command)
        assert main.get_command(None, verb).make_context(verb, arguments).params


def test_freed_memory_that_was_there_before_the_loop_is_said_to_be(article):
    assert "the loop did not cause it" in article("openvino", "2023.1.0", "load_softmax")
    assert "malloc_trim" not in article("openvino", "2023.1.0", "load_softmax")
    assert "malloc_trim" in article("openvino", "2018 R5", "deleted_array")


def test_two_rates_come_with_their_reason(article):
    text = article("openvino", "2021.3.0", "load_softmax")
    assert re.search("262 KiB per step.*The cell's 22 KiB counts only the pages that came into use", text)


def test_a_releases_page_on_a_phone_has_a_legend_and_its_build_and_nothing_floats(site, visit):
    with visit(site / "releases/torch_2.4.0.html", viewport={"width": 360, "height": 700}) as page:
        expect(page.get_by_text("Build measured: conda-forge")).to_be_in_viewport()
        floating = "all => all.filter(one => ['fixed', 'sticky'].includes(getComputedStyle(one).position)).length"
        assert page.locator("body *").evaluate_all(floating) == 0
        page.get_by_role("link", name="How to read this").click()
        expect(page.locator("#legend")).to_be_in_viewport()


@pytest.mark.parametrize(
    ("installed", "finding", "expected"),
    [
        ({"ujson": "5.4.0"}, {"evidence": "lost", "types": ("str",)}, ["non-ASCII string", "dict with a None key"]),
        ({"ujson": "5.4.0", "flask": "3.0"}, {"evidence": "lost"}, ["big integer.*Move to 5.12.1"]),
        ({"ujson": "5.12.1"}, {"evidence": "lost"}, []),
        ({"ujson": "5.4.0"}, {"evidence": "lost", "types": ("app.Order",)}, []),
        ({"ujson": "5.4.0"}, {"evidence": "trend"}, []),
        ({"ujson": "5.7.0"}, {"evidence": "lost"}, ["probably has.*big integer.*Move to 5.12.0"]),
        ({"aiohttp": "3.10.10"}, {"evidence": "held", "holder": "aiohttp.web_app._build_middlewares"}, ["Move to 3"]),
        ({"aiohttp": "3.10.10"}, {"evidence": "held", "holder": "app.SESSIONS", "kept_by": "workload"}, []),
        ({"aiohttp": "3.10.10"}, {"evidence": "held", "holder": "app.POOL._conns", "kept_by": "aiohttp"}, []),
    ],
)
def test_only_a_published_leak_that_fits_a_finding_is_named(overview, installed, finding, expected):
    fits = fitting_leaks(installed, Finding(verdict=Verdict.GROWING, **finding), overview)
    assert len(fits) == len(expected)
    assert all(re.search(pattern, fit.sentence) for pattern, fit in zip(expected, fits, strict=True))


@pytest.mark.parametrize(
    ("release", "probe"),
    [
        ("ujson 5.4.0", "ujson_big_int"),
        pytest.param("ujson 5.12.0", "ujson_big_int", marks=pytest.mark.slow),
        pytest.param("msgpack 1.0.8", "msgpack_truncated", marks=pytest.mark.slow),
        pytest.param("mxnet-mkl 1.3.1", "empty_ndarray", marks=pytest.mark.slow),
        # Its inference loop is no sample: on a busy machine that sometimes does grow by 2 MiB, and is then `bounded`.
        pytest.param("openvino 2019 R2", "reload_network", marks=pytest.mark.slow),
    ],
)
def test_a_reproduce_command_works_as_printed(site, visit, cli, docker_engine, release, probe):
    with visit(site / "index.html") as page:
        page.get_by_role("searchbox").fill(release)
        page.keyboard.press("Enter")
        cell = page.locator("article", has_text=f"{probe} on").filter(has_text="docker, lock")
        verdict, command = cell.locator("h3 b").inner_text(), cell.locator("dd .paste code").inner_text()
    assert cli(*shlex.split(command)[1:], "--json").json["cells"][0]["verdict"] == verdict
