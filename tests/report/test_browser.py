import re

import pytest
from axe_playwright_python.sync_playwright import Axe
from leakmatrix.report.site.pages import write_site
from leakmatrix.results.cell import Culprit, Explanation, ProbeRecord
from leakmatrix.samples import Failure, Samples
from playwright.sync_api import expect

from tests.report.scripted import cell, history, showcase

LONG_FRAME = "torch::autograd::" * 12 + "apply in libtorch_cpu.so"
MARKUP = """"'></pre></title></script><img id=injected src=x onerror="document.title='ran'">"""


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    culprit = Culprit(name="make_array", bytes_per_step=38, stack=("make_array", LONG_FRAME))
    explanation = Explanation(profiler="heaptrack", steps=(10, 110), bytes_per_step=38, stacks=(culprit,))
    explained = cell("1.2.0", "leak", probe="explained", explanation=explanation)
    complaint = cell("1.3.1", "backlog", package="mxnet-mkl", probe="ssd_inference", framework="mxnet")
    return write_site([*showcase(), explained, complaint], tmp_path_factory.mktemp("a site #1")).parent


@pytest.mark.parametrize("name", ["index.html", "packages/demo.html", "releases/demo_1.2.0.html", "sources/*"])
@pytest.mark.parametrize(("scheme", "width"), [("light", 1280), ("dark", 360)])
def test_axe_finds_no_fault_and_the_page_fits(site, visit, name, scheme, width):
    viewport = {"width": width, "height": 800}
    with visit(next(site.glob(name)), color_scheme=scheme, viewport=viewport, bypass_csp=True) as page:
        results = Axe().run(page, options={"preload": False})  # it cannot fetch a stylesheet from disk
        assert results.violations_count == 0, results.generate_report()
        assert page.evaluate("document.documentElement.scrollWidth") <= width


def test_the_matrix_and_its_cells_need_no_javascript(site, visit):
    with visit(site / "index.html", java_script_enabled=False) as page:
        expect(page.locator("#search")).to_be_hidden()
        page.locator("main").get_by_role("link", name="demo", exact=True).click()
        expect(page.locator("#filters")).to_be_hidden()
        page.locator("tr", has_text="empty_array").locator(".cell.begins").press("Enter")
        opened = page.locator("article:target")
        expect(opened).to_be_in_viewport()
        for shown in ("38 B per empty array", "37 B to 39 B", "Floor", "1.11.0 (clean)", "leakmatrix run demo==1.2.0"):
            expect(opened).to_contain_text(shown)
        expect(opened.locator("svg").first.locator("polyline")).to_have_count(2)


def test_each_cell_stands_under_its_release_even_after_a_gap(site, visit):
    for query in ("", "?verdict=leak"):
        with visit(site / "packages/demo.html", query) as page:
            header = page.get_by_role("columnheader", name="1.34.0").bounding_box()
            assert page.locator("td:has([data-device=cuda].begins)").bounding_box()["x"] == header["x"]
            header = page.get_by_role("columnheader", name="1.2.0").bounding_box()
            assert page.locator("tr", has_text="explained").locator("td:has(.leak)").bounding_box()["x"] == header["x"]


def test_probe_names_stay_in_view_across_forty_releases(site, visit):
    with visit(site / "packages/demo.html", viewport={"width": 360, "height": 800}) as page:
        line = page.locator("tr", has_text="empty_array")
        line.locator(".cell").last.focus()
        expect(line.locator(".cell").last).to_be_in_viewport(ratio=0.9)
        expect(line.locator("th")).to_be_in_viewport(ratio=0.9)


def test_a_filter_drops_what_has_no_match_and_blanks_no_measured_cell(site, visit):
    with visit(site / "packages/demo.html") as page:
        shown, columns = page.locator(".cell:visible"), page.locator("thead th[data-column]:visible")
        everything = shown.count()
        page.get_by_label("Verdict").select_option("leak")
        page.get_by_label("Device").select_option("cuda")
        expect(columns).to_have_text([re.compile(r"1.35.0\s+and 1.34.0")])
        expect(page.locator(".statements li:visible")).to_have_count(1)
        page.reload()
        expect(shown).to_have_count(1)
        page.get_by_label("Device").select_option("cpu")
        expect(page.locator("tr", has_text="empty_array").locator(".cell:visible")).to_have_count(columns.count())
        page.get_by_role("button", name="Clear").click()
        expect(shown).to_have_count(everything)


def test_back_shows_what_the_address_says(site, visit):
    with visit(site / "packages/demo.html") as page:
        page.get_by_label("Verdict").select_option("leak")
        page.evaluate("location.hash = 'releases'")
        page.get_by_label("Verdict").select_option("backlog")
        page.go_back()
        expect(page).to_have_url(re.compile("verdict=leak#releases$"))
        expect(page.get_by_label("Verdict")).to_have_value("leak")
        expect(page.locator(".cell.backlog:not(.other)")).to_have_count(0)


def test_a_filter_leaves_no_unrelated_complaint_and_no_dead_link(tmp_path, visit):
    complaint = cell("1.3.1", "backlog", package="mxnet-mkl", probe="ssd_inference", framework="mxnet")
    with visit(write_site([*history("cL"), complaint], tmp_path), "?verdict=leak") as page:
        expect(page.locator("#complaints")).to_be_hidden()
        expect(page.locator("nav a:visible")).to_have_text(["demo", "How to read this"])
    with visit(tmp_path / "index.html", "?device=tpu") as page:
        expect(page.locator("output")).to_have_text("0 of 3 cells match")


@pytest.mark.parametrize("typed", ["demo 1.3.0", "Demo==1.3", " demo v1.3.0+cpu "])
def test_searching_for_a_release_says_whether_it_leaks_and_where_to_move(site, visit, typed):
    with visit(site / "index.html") as page:
        page.get_by_role("searchbox").fill(typed)
        page.keyboard.press("Enter")
        expect(page.locator(".answer")).to_contain_text("demo 1.3.0 has 1 leak (3 of 5 operations tried).")
        expect(page.locator(".answer")).to_contain_text("Move to 1.11.0")


@pytest.mark.parametrize("query", ["?q=demo+1.9.5", "?release=releases/demo_1.9.5.html"])
def test_an_unmeasured_release_in_the_address_is_said_to_be_so(site, visit, query):
    with visit(site / "index.html", query) as page:
        page.get_by_role("searchbox").press("Enter")
        expect(page.locator("#search li")).to_contain_text(
            ["not measured, but probably leaks", "38 B per empty array. Not in 1.11.0.", "demo 1.10.0", "demo 1.9.0"]
        )


def test_an_address_that_names_a_measured_release_leads_to_it(site, visit):
    with visit(site / "index.html", "?release=releases/demo_1.3.0.html") as page:
        expect(page.locator("h1")).to_have_text("demo 1.3.0")


def test_a_dispute_shows_both_cells_and_their_back_ends(tmp_path, visit):
    with visit(write_site([cell(), cell(verdict="leak", backend="docker")], tmp_path)) as page:
        expect(page.locator(".cell")).to_contain_text(["docker disputed", "local disputed"])
        page.get_by_role("link", name="See the cells").click()
        expect(page.locator("article .dispute")).to_have_count(2)


def test_a_control_does_not_look_like_a_leak(tmp_path, visit):
    control = ProbeRecord(sha256="", file="", source="", on_purpose=True)
    with visit(
        write_site([cell(verdict="leak"), cell(verdict="leak", probe="z", probe_file=control)], tmp_path)
    ) as page:
        cells = page.locator(".cell")
        expect(cells).to_contain_text(["leak", "on purpose"])
        assert len(set(cells.evaluate_all("all => all.map(one => getComputedStyle(one).backgroundColor)"))) == 2


def test_a_command_can_be_copied(site, visit):
    with visit(site / "releases/demo_1.2.0.html", permissions=["clipboard-read", "clipboard-write"]) as page:
        page.locator(".paste", has_text="leakmatrix run").first.get_by_role("button").click()
        expect(page.get_by_role("button", name="Copied")).to_have_count(1)
        assert page.evaluate("navigator.clipboard.readText()") == "leakmatrix run demo==1.2.0 --probe calls"


def test_text_from_results_stays_text(tmp_path, visit):
    texts = "package probe python variant reason advice framework community reported date command tool"
    fields = dict.fromkeys(texts.split(), MARKUP)
    probe = ProbeRecord(
        sha256=MARKUP, file=MARKUP, source=MARKUP, summary=MARKUP, operation=MARKUP, upstream=("javascript:1", MARKUP)
    )
    samples = Samples(failure=Failure(kind="raised", reason=MARKUP, log=MARKUP), warnings={MARKUP: 1})
    hostile = cell(
        MARKUP,
        "leak",
        evidence="held",
        holder=MARKUP,
        probe_file=probe,
        samples=samples,
        reported_link="javascript:1",
        **fields,
    )
    write_site([hostile], tmp_path)
    for path in tmp_path.rglob("*.html"):
        with visit(path, bypass_csp=True) as page:
            expect(page.locator("main")).to_contain_text(MARKUP)
            page.get_by_role("searchbox").fill("injected")
            expect(page.locator("#search li")).to_contain_text(MARKUP)
            expect(page.locator("#injected, [href^=javascript]")).to_have_count(0)
