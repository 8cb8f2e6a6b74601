import re
from concurrent.futures import ThreadPoolExecutor
from html import unescape

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from matrix.errors import UsageError
from matrix.report.site.charts import charts_of, drawable
from matrix.report.site.pages import write_site
from matrix.report.site.plot import HEIGHT, WIDTH, svg
from matrix.report.terminal import print_matrix
from matrix.samples import Burst, Counter, Samples, Trace
from matrix.verdict.model import Growth, Verdict
from tests.report.scripted import cell, history, showcase


def words(page):
    return " ".join(unescape(re.sub(r"<[^>]*>", "", page.read_text())).split())


def assert_links_resolve(out):
    pages = {page.resolve(): page.read_text() for page in out.rglob("*.html")}
    for page, text in pages.items():
        for file, anchor in re.findall(r'<a [^>]*href="([^":#]*)#?([^":]*)"', text):
            target = pages[(page.parent / file).resolve() if file else page]
            assert not anchor or f'id="{anchor}"' in target


def test_every_link_leads_somewhere(tmp_path):
    assert write_site(iter(showcase()), tmp_path) == tmp_path / "index.html"
    assert_links_resolve(tmp_path)


def test_only_its_own_stale_pages_are_removed(tmp_path):
    write_site(history("cc"), tmp_path)
    (tmp_path / "releases/mine.html").write_text("mine")
    write_site(history("c"), tmp_path)
    assert sorted(page.name for page in (tmp_path / "releases").iterdir()) == ["demo_1.0.0.html", "mine.html"]


def test_somebody_elses_front_page_is_refused_and_kept(tmp_path):
    (tmp_path / "index.html").write_text("mine")
    with pytest.raises(UsageError, match="not written by leakmatrix"):
        write_site(history("c"), tmp_path)
    assert (tmp_path / "index.html").read_text() == "mine"


def test_writers_at_once_leave_one_whole_site(tmp_path):
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda name: write_site(history("cLLc", package=name), tmp_path), "abc"))
    assert len(list((tmp_path / "releases").iterdir())) == 4
    assert_links_resolve(tmp_path)


def test_names_like_paths_stay_inside_and_apart(tmp_path):
    names = ["../../up", "/etc/x", "..", "", "a/b", "a-b", "A-B", "a\\b", "x" * 5000, "\0", "1" * 5000]
    write_site([cell(name, package=name, probe=name) for name in names], tmp_path / "out")
    assert [path.name for path in tmp_path.iterdir()] == ["out"]
    assert len(list((tmp_path / "out/releases").iterdir())) == len(names)
    assert_links_resolve(tmp_path)


def test_a_sparse_matrix_costs_no_more_than_its_cells(tmp_path):
    def bytes_for(count):
        return write_site([cell(f"1.{n}", "error", probe=f"p{n}") for n in range(count)], tmp_path).stat().st_size

    assert bytes_for(200) < 2 * bytes_for(100)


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


numbers = st.one_of(st.integers(-5, 5000), st.integers(-(10**19), 10**19))
columns = st.one_of(st.lists(numbers, max_size=6), st.lists(st.integers(0, 10**12), max_size=8).map(sorted))
traces = st.builds(
    Trace,
    steps=columns,
    collected=columns,
    counters=st.dictionaries(st.sampled_from([Counter.HEAP, Counter.RSS]), columns),
    bursts=st.lists(st.builds(Burst, steps=numbers, drained=numbers), max_size=3),
)


@settings(max_examples=200)
@given(traces, traces, st.sampled_from(Verdict))
def test_any_series_is_drawn_inside_its_frame(own, other, verdict):
    pair = cell(verdict=verdict, samples=Samples(traces=[own])), cell(verdict="leak", samples=Samples(traces=[other]))
    for chart in charts_of(*map(drawable, pair)):
        drawing = svg(chart)
        assert len(drawing) < 4000
        for points in re.findall(r'points="([^"]*)"', drawing):
            values = list(map(int, points.split(",")))
            assert all(0 <= x <= WIDTH for x in values[0::2])
            assert all(0 <= y <= HEIGHT for y in values[1::2])


def test_a_small_leak_is_plotted_after_its_warm_up_and_against_its_neighbour():
    heap, rss = charts_of(cell(verdict="leak"), cell())
    assert heap.y_label == "Growth since step 2,000"
    assert (heap.own.y[-1], heap.neighbour.y[-1]) == (38 * 18_000, 0)
    assert rss.own.x[0] == 0


def test_the_first_plot_is_of_what_decided_the_verdict():
    samples = Samples(traces=[Trace(steps=[0, 9], counters={Counter.THREADS: [1, 10], Counter.HEAP: [0, 0]})])
    growing = (Growth(counter=Counter.THREADS, per_step=1, low=1, high=1),)
    assert charts_of(cell(verdict="leak", samples=samples, growing=growing), None)[0].title == "Threads"
    assert charts_of(cell(verdict="backlog"), None)[0].own == ([0, 10, 20, 40], [0, 380, 760, 1520])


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
    text = words(write_site([large, cell("1.1", floor_bytes_per_step=116.0), small], tmp_path))
    assert "Not in 1.1." in text
    assert "the earlier 1.1" not in text
