from contextlib import contextmanager

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect, sync_playwright

from matrix.report.site.pages import write_site
from matrix.results.model import Culprit, Explanation, ProbeRecord
from matrix.samples import Failure, Samples
from tests.report.scripted import cell, showcase

MARKUP = """"'></pre></title></script><img id=injected src=x onerror="document.title='ran'">"""


@pytest.fixture(scope="module")
def browser(chromium):
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    culprit = Culprit(name="make_array", bytes_per_step=38, stack=("make_array", "main"))
    explanation = Explanation(profiler="heaptrack", steps=(10, 110), bytes_per_step=38, stacks=(culprit,))
    explained = cell("1.2.0", "leak", probe="explained", explanation=explanation)
    complaint = cell("1.3.1", "backlog", package="mxnet-mkl", probe="ssd_inference", framework="mxnet")
    return write_site([*showcase(), explained, complaint], tmp_path_factory.mktemp("a site #1")).parent


@pytest.fixture
def visit(browser):
    @contextmanager
    def opened(path, **options):
        with browser.new_context(**options) as context:
            page, faults = context.new_page(), []
            page.on("request", lambda request: request.url.startswith("file:") or faults.append(request.url))
            page.on("pageerror", lambda error: faults.append(error))
            page.on("console", lambda message: message.type == "error" and faults.append(message.text))
            page.goto(path.as_uri())
            yield page
            assert not faults

    return opened


@pytest.mark.parametrize("name", ["index.html", "releases/demo_1.2.0.html"])
@pytest.mark.parametrize(("scheme", "width"), [("light", 1280), ("dark", 360)])
def test_axe_finds_no_fault_and_the_page_fits(site, visit, name, scheme, width):
    viewport = {"width": width, "height": 800}
    with visit(site / name, color_scheme=scheme, viewport=viewport, bypass_csp=True) as page:
        results = Axe().run(page)
        assert results.violations_count == 0, results.generate_report()
        assert page.evaluate("document.documentElement.scrollWidth") <= width


def test_the_matrix_and_its_cells_need_no_javascript(site, visit):
    with visit(site / "index.html", java_script_enabled=False) as page:
        expect(page.locator("#filters")).to_be_hidden()
        page.locator("tr", has_text="empty_array").locator(".cell.begins").press("Enter")
        opened = page.locator("article:target")
        expect(opened).to_be_in_viewport()
        for shown in ("38 B per empty array", "37 B to 39 B", "Floor", "1.1.0 (clean)", "leakmatrix run demo==1.2.0"):
            expect(opened).to_contain_text(shown)
        expect(opened.locator("svg").first.locator("polyline")).to_have_count(2)


def test_each_cell_stands_under_its_release_even_after_a_gap(site, visit):
    with visit(site / "index.html") as page:
        header = page.get_by_role("columnheader", name="1.34.0").bounding_box()
        leak = page.locator("td:has([data-device=cuda].begins)").bounding_box()
        assert leak["x"] == header["x"]


def test_probe_names_stay_in_view_across_forty_releases(site, visit):
    with visit(site / "index.html", viewport={"width": 360, "height": 800}) as page:
        line = page.locator("tr", has_text="empty_array")
        line.locator(".cell").last.focus()
        expect(line.locator(".cell").last).to_be_in_viewport(ratio=0.9)
        expect(line.locator("th")).to_be_in_viewport(ratio=0.9)


def test_filters_narrow_the_page_and_survive_a_reload(site, visit):
    with visit(site / "index.html") as page:
        shown = page.locator(".cell:visible")
        everything = shown.count()
        page.get_by_label("Verdict").select_option("leak")
        page.get_by_label("Device").select_option("cuda")
        expect(shown).to_have_count(2)
        expect(page.locator("#findings li:visible")).to_have_count(1)
        page.reload()
        expect(shown).to_have_count(2)
        page.get_by_role("button", name="Clear").click()
        expect(shown).to_have_count(everything)
        page.locator("[name=framework]").select_option("other")
        expect(shown).to_have_count(4)


def test_choosing_a_release_says_whether_it_leaks_and_where_to_move(site, visit):
    with visit(site / "index.html") as page:
        page.get_by_label("Your release").select_option(label="demo 1.3.0")
        expect(page.locator(".answer:visible")).to_contain_text("demo 1.3.0 leaks in 1 of 3 probes. Move to 1.11.0")
        expect(page.locator(".cell:visible")).to_have_count(4)


def test_text_from_results_stays_text(tmp_path, visit):
    texts = "package probe python variant reason advice framework community reported date command tool"
    fields = dict.fromkeys(texts.split(), MARKUP)
    probe = ProbeRecord(
        sha256=MARKUP, file=MARKUP, source=MARKUP, summary=MARKUP, operation=MARKUP, upstream=("javascript:1", MARKUP)
    )
    samples = Samples(failure=Failure(kind="raised", reason=MARKUP, log=MARKUP), warnings={MARKUP: 1})
    hostile = cell(MARKUP, "leak", probe_file=probe, samples=samples, reported_link="javascript:1", **fields)
    write_site([hostile], tmp_path)
    for path in tmp_path.rglob("*.html"):
        with visit(path, bypass_csp=True) as page:
            expect(page.locator("main")).to_contain_text(MARKUP)
            expect(page.locator("#injected, [href^=javascript]")).to_have_count(0)
