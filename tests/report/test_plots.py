import re

from hypothesis import given, settings
from hypothesis import strategies as st
from leakmatrix.report.site.charts import charts_of, drawable
from leakmatrix.report.site.plot import HEIGHT, WIDTH, svg
from leakmatrix.samples import Burst, Counter, Samples, Scan, Trace
from leakmatrix.verdict.judgement import Growth, Verdict

from tests.report.scripted import STEPS, cell, drawn_rise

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


def test_lost_memory_that_noise_hides_in_the_heap_is_plotted_from_its_scans():
    def first_chart(heap):
        scans = [Scan(step=30, is_first=True), *(Scan(step=30 + n, lost={Counter.HEAP: 90 * n}) for n in (30, 60, 90))]
        samples = Samples(traces=[Trace(steps=[0, 30, 60, 90, 120], counters={Counter.HEAP: heap}, scans=scans)])
        return charts_of(drawable(cell(verdict="leak", evidence="lost", samples=samples)), None)[0]

    assert first_chart([0, 60_000, 2_000, 58_000, -11_000]).own == ([30, 60, 90, 120], [0, 2700, 5400, 8100])
    assert first_chart([0, 2700, 5400, 8100, 10_800]).title == "Live heap"


def test_a_retained_cell_plots_what_the_allocator_holds():
    counters = {Counter.HEAP: [0, 0], Counter.HELD: [0, 1 << 28], Counter.RSS: [0, 1 << 28]}
    first = charts_of(cell(verdict="retained", samples=Samples(traces=[Trace(steps=[0, 9], counters=counters)])), None)[
        0
    ]
    assert (first.title, first.own.y) == ("Freed memory held by the allocator", [0, 1 << 28])


def test_a_steeper_neighbour_does_not_flatten_a_leak():
    assert drawn_rise(charts_of(cell(verdict="leak"), cell(verdict="leak", rate=9_000_000))[0]) > 0.4


def test_warm_up_does_not_make_a_clean_cell_climb():
    heap = [10_000_000 + 50 * min(step, 9000) + step for step in STEPS]
    samples = Samples(traces=[Trace(steps=STEPS, counters={Counter.HEAP: heap, Counter.RSS: heap})])
    assert max(map(drawn_rise, charts_of(cell(samples=samples), None))) < 0.25


def test_a_backlog_whose_engine_once_caught_up_is_no_zigzag():
    bursts = [Burst(steps=steps, drained=drained) for steps, drained in ((2, 20), (4, 40), (8, 5), (16, 160))]
    trace = Trace(steps=[0, 9, 18], counters={Counter.HEAP: [0, 900, 0]}, bursts=bursts)
    assert [chart.own.y for chart in charts_of(cell(verdict="backlog", samples=Samples(traces=[trace])), None)] == [
        [0, 20, 40, 40, 160]
    ]


def test_a_cache_that_is_still_filling_is_drawn_up_to_its_limit():
    heap = [100 * step for step in STEPS]
    samples = Samples(traces=[Trace(steps=STEPS, counters={Counter.HEAP: heap, Counter.RSS: [2 * n for n in heap]})])
    filling = cell(verdict="bounded", holder="app.cached", plateau_bytes=10**7, plateau_step=10**5, samples=samples)
    chart = charts_of(filling, None)[0]
    lines = {name: points.split(",") for name, points in re.findall(r'class="(\w+)" points="([^"]*)"', svg(chart))}
    assert (chart.title, chart.limit) == ("Live heap", 10**7)
    assert lines["projected"][:2] == lines["own"][-2:]
    assert lines["projected"][-2:] == lines["limit"][-2:]
