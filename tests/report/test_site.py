import csv
import json
import re

import pytest
from leakmatrix.catalogue.frameworks import find_package
from leakmatrix.report.exports import write_report
from leakmatrix.report.site import release_pages
from leakmatrix.report.site.pages import write_site
from leakmatrix.report.terminal import print_matrix
from leakmatrix.results.cell import Culprit, Explanation, ProbeRecord
from leakmatrix.samples import Counter, Samples
from leakmatrix.verdict.judgement import Finding, Growth, Verdict
from msgspec.structs import replace

from tests.report.scripted import assert_links_resolve, cell, history, plain, showcase, words


def test_every_link_leads_somewhere(tmp_path):
    assert write_site(iter(showcase()), tmp_path) == tmp_path / "index.html"
    assert_links_resolve(tmp_path)


def test_names_like_paths_stay_inside_and_apart(tmp_path):
    names = ["../../up", "/etc/x", "..", "", "a/b", "a-b", "A-B", "a\\b", "x" * 5000, "\0", "1" * 5000]
    write_site([cell(name, package=name, probe=name) for name in names], tmp_path / "out")
    assert [path.name for path in tmp_path.iterdir()] == ["out"]
    assert len(list((tmp_path / "out/releases").iterdir())) == len(names)
    assert_links_resolve(tmp_path)


def test_a_sparse_matrix_costs_no_more_than_its_cells(tmp_path):
    def bytes_for(count):
        write_site([cell(f"1.{n}", "error", probe=f"p{n}") for n in range(count)], tmp_path)
        return (tmp_path / "packages/demo.html").stat().st_size

    assert bytes_for(200) < 2.1 * bytes_for(100)


def test_machines_that_agree_are_drawn_once_and_both_kept(tmp_path):
    front = write_site([cell(), cell(machine="m2")], tmp_path)
    assert front.read_text().count('class="cell ') == 1
    assert "2 agree" in words(front)
    assert (tmp_path / "releases/demo_1.0.0.html").read_text().count("<article") == 2


@pytest.mark.parametrize("odd", [float("nan"), float("inf"), -1e308, 10**400, -5, 1e-300])
def test_odd_numbers_are_survived(tmp_path, odd):
    whole = odd if isinstance(odd, int) else 0
    rate = 1.0 if odd == 10**400 else odd
    growing = tuple(Growth(counter=one, per_step=rate, low=rate, high=rate) for one in (Counter.THREADS, Counter.HEAP))
    fields = {"bytes_per_step": rate, "interval": (rate, rate), "floor_bytes_per_step": rate, "bytes_per_hour": rate}
    cells = history("LBL", steps=whole, plateau_bytes=whole, plateau_step=whole, growing=growing, **fields)
    assert "demo 1.0.0 and 1.2.0 lose" in words(write_site(cells, tmp_path))  # such a floor rules out no leak
    print_matrix(cells)


def test_complaints_are_answered_from_the_cells_that_concern_them(tmp_path):
    ssd = {"package": "mxnet-mkl", "probe": "ssd_inference"}
    assert "Known complaints" not in words(write_site([cell("1.3.1", "backlog", **ssd)], tmp_path))

    loop = {"package": "openvino", "probe": "inference_loop", "framework": "openvino"}
    cells = [cell("1.3.1", "backlog", framework="mxnet", **ssd), cell("2018.3.343", "unavailable", **loop)]
    text = words(write_site([*cells, cell("2019.2", **loop)], tmp_path))
    assert re.findall(r"(\S+ [\d.]+) What was reported", text) == ["mxnet-mkl 1.3.1", "openvino 2018.3.343"]
    assert "ssd_inference: Scripted as backlog." in text
    assert "Not measured as reported." in text
    assert "openvino 2019.2 stays flat" in text


def test_the_terminal_fits_80_columns_without_cutting_a_word(capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    print_matrix(showcase())
    tables, _, rest = capsys.readouterr().out.partition(
        "demo 1.2.0 to 1.10.0 lose 38 B per empty array; fixed in 1.11.0."
    )
    assert max(map(len, tables.splitlines())) <= 80
    assert {*Verdict, "yanked", "community", "(cuda)", *(f"1.{minor}.0" for minor in range(40))} <= set(tables.split())
    assert "Call wait()." in rest
    assert "Scripted as error." in rest


def test_cell_text_cannot_drive_the_terminal(capsys):
    hostile = "[red]:smile:\x1b]0;title\x07\x9b2J[/oops]"
    print_matrix([cell(hostile, "error", package=hostile, probe=hostile, reason=hostile, advice=hostile)])
    shown = capsys.readouterr().out
    assert "[red]:smile:" in shown
    assert not {"\x1b", "\x07", "\x9b"} & set(shown)
    assert "No cell has an answer." in shown


def test_a_release_too_coarse_for_a_leak_is_not_offered_as_a_way_out(tmp_path):
    large, small = cell("1.0", "leak", bytes_per_step=266.0), cell("1.2", "leak", bytes_per_step=33.0)
    write_site([large, cell("1.1", floor_bytes_per_step=116.0), small], tmp_path)
    assert "Not in 1.1." in words(tmp_path / "releases/demo_1.0.html")
    assert "No measured release is free of it." in words(tmp_path / "releases/demo_1.2.html")


def test_equal_neighbours_are_one_column_and_the_newest_comes_first(tmp_path):
    cells = [*history("cLLLcc"), cell("1.6.0", "leak", 900), cell("1.7.0", "leak", 38)]
    headers = re.findall(r'<th scope="col" data-column.*?</th>', write_site(cells, tmp_path).read_text(), re.DOTALL)
    assert [re.findall(r">[a-z ]*([\d.]+)</a>", header) for header in headers] == [
        ["1.7.0"],
        ["1.6.0"],
        ["1.5.0", "1.4.0"],
        ["1.3.0", "1.1.0"],
        ["1.0.0"],
    ]


def test_a_run_of_one_package_is_headed_by_it_and_its_rows_are_in_words(tmp_path):
    cells = history("L", framework="libraries", operation="empty array", evidence="trend")
    front = write_site(cells, tmp_path)
    assert "<h1>demo</h1>" in front.read_text()
    assert "empty array calls growing 38 B trend" in words(front)
    assert "libraries" not in words(front)


def test_a_probe_that_does_not_apply_is_not_a_cell(tmp_path):
    cells = [cell(), cell(verdict="unavailable", probe="new", reason="new applies only to demo>=2")]
    front = write_site(cells, tmp_path)
    assert "1 answer. " in words(front)
    assert front.read_text().count('class="cell ') == 1
    assert "no answer for" not in words(tmp_path / "releases/demo_1.0.0.html")


def article(out, cells):
    """The first cell of the first release."""
    write_site(cells, out)
    page = next(out.glob("releases/demo_1.0.0.html"))
    return plain(page.read_text().split("<article")[1].split("</article>")[0])


def test_a_linked_leak_has_its_fix_and_how_to_install_it(tmp_path):
    assert "Move to demo 1.2.0" in article(tmp_path, history("LLc"))
    assert "pip install demo==1.2.0" in article(tmp_path, history("LLc"))
    assert "pip install demo" not in article(tmp_path, history("LLc", community="one person's build"))


def test_a_leak_in_the_last_release_measured_is_to_be_bisected_unless_that_is_the_newest(tmp_path):
    text = article(tmp_path, history("LL"))
    assert "Releases after 1.1.0 were not measured" in text
    assert "leakmatrix bisect 'demo>=1.1.0' --probe calls" in text
    newest = find_package("ujson").entries[-1].row.version
    write_site([cell(newest, "leak", package="ujson")], tmp_path)
    assert "so report it" in words(tmp_path / f"releases/ujson_{newest}.html")


@pytest.mark.parametrize("unproved", [history("G"), history("L", evidence="trend"), history("L", evidence=None)])
def test_unproved_growth_is_neither_worded_nor_drawn_as_a_leak(tmp_path, capsys, unproved):
    write_report(unproved, tmp_path)
    print_matrix(unproved)
    pages = [page.read_text().partition('id="legend"')[0] for page in tmp_path.rglob("*.html")]
    texts = [*pages, capsys.readouterr().out, *((tmp_path / name).read_text() for name in ("summary.md", "junit.xml"))]
    assert [found for text in texts for found in re.findall(r'class="[^"]*\bleak\b|\blos(?:es|e)\b|1 leak', text)] == []
    assert all("growing" in text for text in texts[-3:])
    [stored] = json.loads((tmp_path / "results.json").read_text())["cells"]
    assert (stored["verdict"], stored["proved"]) == (unproved[0].verdict, False)


def test_findings_are_on_the_page_and_in_every_export(tmp_path):
    held = Finding(
        verdict=Verdict.GROWING,
        evidence="held",
        holder="app.SEEN",
        bytes_per_step=9,
        kept_by="workload",
        line="app.py:7",
    )
    lost = Finding(verdict=Verdict.LEAK, evidence="lost", bytes_per_step=29, types=("str",))
    write_report([cell(verdict="leak", findings=(lost, held))], tmp_path)
    for name in ("releases/demo_1.0.0.html", "summary.md", "junit.xml"):
        text = words(tmp_path / name).replace("\\", "")
        assert "leak: 29 B per call, that nothing points to, of type str" in text
        assert "growing: 9 B per call, in app.SEEN, kept by the workload, added at app.py:7" in text
    with (tmp_path / "results.csv").open() as table:
        assert json.loads(next(csv.DictReader(table))["findings"])[1]["line"] == "app.py:7"
    assert json.loads((tmp_path / "results.json").read_text())["cells"][0]["findings"][1]["kept_by"] == "workload"


def test_a_cell_without_source_has_a_whole_page(tmp_path):
    text = article(tmp_path, history("Lc", probe_file=ProbeRecord(sha256="ab", file="app.py", source="")))
    assert "38 B per step of calls" in text and "Code" not in text
    assert not (tmp_path / "sources").exists()


def test_a_control_does_not_advise_another_release(tmp_path):
    control = ProbeRecord(sha256="", file="", source="", on_purpose=True)
    text = article(tmp_path, history("L", probe_file=control, advice="Change release."))
    assert "This is not the release's fault." in text
    assert "Change release" not in text


@pytest.mark.parametrize(
    ("verdict", "fields", "lines"),
    [
        ("backlog", {"sync_call": "mx.nd.waitall()"}, ["mx.nd.waitall()"]),
        ("deferred", {}, ["import gc; gc.collect()"]),
        ("retained", {"allocator": "glibc"}, ["ctypes.CDLL(None).malloc_trim(0)", "export MALLOC_ARENA_MAX=1 "]),
    ],
)
def test_growth_that_is_no_leak_says_so_with_a_line_to_paste(tmp_path, verdict, fields, lines):
    text = article(tmp_path, [cell(verdict=verdict, samples=Samples(**fields), advice="Set MALLOC_ARENA_MAX=1.")])
    assert all(words in text for words in ["This is not a leak.", *lines])


def test_imported_files_are_shown_with_line_numbers(tmp_path):
    probe = ProbeRecord(sha256="", file="a.py", source="import _b\n", imported={"_b.py": "x = 1\ny = 2\n"})
    write_site([cell(probe_file=probe)], tmp_path)
    [page] = tmp_path.glob("sources/*")
    assert "_b.py, which it imports 1 2x = 1 y = 2" in words(page)
    assert f"sources/{page.name}" in (tmp_path / "releases/demo_1.0.0.html").read_text()
    assert_links_resolve(tmp_path)


def test_each_cell_links_to_its_own_code_and_code_that_no_cell_has_is_removed(tmp_path):
    def importing(version, code):
        return cell(
            version=version, probe_file=ProbeRecord(sha256="", file="a.py", source="a", imported={"b.py": code})
        )

    write_site([importing("1.0", "old code"), importing("1.1", "old code"), importing("1.2", "new code")], tmp_path)
    pages = {
        version: re.search(r'sources/[^"]+', (tmp_path / f"releases/demo_{version}.html").read_text())[0]
        for version in ("1.0", "1.1", "1.2")
    }
    assert pages["1.0"] == pages["1.1"]
    assert "old code" in words(tmp_path / pages["1.1"])
    assert "new code" in words(tmp_path / pages["1.2"])
    write_site([importing("1.2", "new code")], tmp_path)
    assert list(tmp_path.glob("sources/*")) == [tmp_path / pages["1.2"]]


def test_a_leak_links_to_the_release_on_which_it_was_profiled(tmp_path):
    first, second, fixed = history("LLc")
    write_site([first, second, fixed], tmp_path)
    found = Explanation(
        profiler="heaptrack", steps=(1, 2), bytes_per_step=38, lines=(Culprit(name="a.py:1", bytes_per_step=38),)
    )
    write_site([first, replace(second, explanation=found), fixed], tmp_path)
    pages = sorted((tmp_path / "releases").iterdir())
    assert ["Profiled on demo 1.1.0" in page.read_text() for page in pages] == [True, False, False]
    assert_links_resolve(tmp_path)


def test_a_profiler_that_saw_nothing_is_not_quoted_as_a_figure(tmp_path):
    blind = Explanation(profiler="heaptrack", steps=(1, 2), bytes_per_step=0)
    assert "heaptrack could not follow this memory" in article(tmp_path, history("L", explanation=blind))


def test_a_release_without_an_answer_gives_its_reason_in_the_answer_box(tmp_path):
    fields = {"reason": "an archive is needed", "reported": "Its makers confirmed a leak.", "community": "by a user"}
    write_site(history("u", **fields), tmp_path)
    box = (tmp_path / "releases/demo_1.0.0.html").read_text().split('<div class="answer')[1].split("</div>")[0]
    assert all(text in box for text in ("An archive is needed", "Its makers confirmed a leak.", "by a user"))


def test_a_watch_has_a_page_with_its_plot_and_its_rate_per_hour(tmp_path):
    watch = cell("2026-01-01T10:00:00", "leak", 1024, probe="watch")
    write_site([replace(watch, samples=replace(watch.samples, outside=True))], tmp_path)
    [page] = tmp_path.glob("releases/*")
    assert "Rate3.4 GiB per hour" in words(page)
    assert ">Seconds</text>" in page.read_text()
    assert ">Seconds</text>" in (tmp_path / "index.html").read_text()
    assert "millisecond" not in words(page) + words(tmp_path / "index.html")
    assert_links_resolve(tmp_path)


def test_only_pages_that_changed_are_drawn_again(tmp_path, monkeypatch):
    others = history("cc", package="other")
    write_site([*history("ccLL"), *others], tmp_path / "again")
    drawn, draw = [], release_pages._page
    monkeypatch.setattr(release_pages, "_page", lambda one, *rest: drawn.append(one.name) or draw(one, *rest))
    (tmp_path / "again/releases/other_1.0.0.html").unlink()
    write_site([*history("ccLLc"), *others], tmp_path / "again")
    assert drawn == ["demo 1.2.0", "demo 1.3.0", "demo 1.4.0", "other 1.0.0"]

    def pages(out):
        return {page.relative_to(out): page.read_text() for page in out.rglob("*.html")}

    assert pages(tmp_path / "again") == pages(write_site([*history("ccLLc"), *others], tmp_path / "fresh").parent)


@pytest.mark.parametrize("packages", [200, 600])
def test_the_front_page_stays_small(tmp_path, packages):
    cells = [cell(verdict="leak", package=f"package-{number}", samples=Samples()) for number in range(packages)]
    assert write_site(cells, tmp_path).stat().st_size < 500_000
