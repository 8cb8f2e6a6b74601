import itertools
import math
import random
from pathlib import Path

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from leakmatrix import experiments
from leakmatrix.results.store import read_all
from leakmatrix.samples import Burst, Counter, Failure, Limit, Samples
from leakmatrix.verdict.curves import Curves
from leakmatrix.verdict.rule import judge, what_next

from tests.verdict.scripted import KIB, MIB, cache, flat, line, run, sawtooth, total

quick = settings(max_examples=25)


def noise(spread, seed=0):
    source = random.Random(seed)
    return lambda step: source.gauss(0, spread)


def test_a_flat_heap_is_clean_and_states_its_floor_and_steps():
    found = judge(run(heap=flat))
    assert (found.verdict, found.bytes_per_step) == ("clean", 0)
    assert found.steps >= 131_072
    assert found.floor_bytes_per_step < 0.64


@pytest.mark.parametrize("step_seconds", [1e-7, 1e-5, 1e-3, 0.1])
def test_a_steady_leak_is_found_at_any_speed(step_seconds):
    found = judge(run(step_seconds, heap=line(4096)))
    assert (found.verdict, found.bytes_per_step, found.place) == ("growing", 4096, "host")
    assert found.interval == (4096, 4096)
    assert found.bytes_per_million_steps == 4096e6
    assert found.bytes_per_hour == pytest.approx(4096 * 3600 / step_seconds, rel=0.01)


def test_steps_of_15_seconds_get_an_answer_with_the_budget_that_is_suggested():
    first = judge(run(15.0, 120, heap=line(MIB)))
    assert first.verdict == "inconclusive"
    assert judge(run(15.0, budget=first.suggested_budget, heap=line(MIB))).verdict == "growing"


@pytest.mark.parametrize("fall_at", [2300, 2800, 3300])
def test_one_fall_hides_no_leak(fall_at):
    found = judge(run(0.003, heap=lambda step: 224 * step - 19 * MIB * (step > fall_at)))
    assert (found.verdict, found.bytes_per_step) == ("growing", pytest.approx(224, rel=0.01))


@pytest.mark.parametrize(("threads", "private", "rate"), [(True, 420, 400), (False, 420, 820), (True, 4000, 4400)])
def test_a_leak_in_a_threads_heap_counts_once(threads, private, rate):
    found = judge(run(heap=line(400), private=line(private), **({"threads": lambda step: 4} if threads else {})))
    assert found.bytes_per_step == pytest.approx(rate, rel=0.01)


def test_64_bytes_every_100_steps_is_a_leak():
    found = judge(run(heap=lambda step: 64 * (step // 100)))
    assert found.verdict == "growing"
    assert found.bytes_per_step == pytest.approx(0.64, rel=0.01)


@quick
@given(entry=st.integers(64, 8 * KIB), entries=st.integers(10_000, 110_000))
def test_a_cache_is_bounded_at_its_size(entry, entries):
    found = judge(run(heap=cache(entry, entries)))
    assert found.verdict in ("bounded", "clean")
    if entry * entries > 2 * MIB:
        assert (found.verdict, found.plateau_bytes) == ("bounded", entry * entries)
        assert 0.9 * entries <= found.plateau_step <= 1.2 * entries


@quick
@given(rate=st.integers(32, 4 * KIB), entries=st.integers(100, 60_000), period=st.integers(2, 2000))
def test_a_leak_under_a_cache_and_a_sawtooth_is_a_leak(rate, entries, period):
    found = judge(run(heap=total(line(rate), cache(4096, entries), sawtooth(4096, period))))
    assert found.verdict == "growing"
    assert found.bytes_per_step == pytest.approx(rate, rel=0.15)


def test_a_cache_that_fills_before_a_leak_is_reported_with_it():
    found = judge(run(1e-3, heap=total(cache(114_000, 5000), line(133))))
    assert (found.verdict, found.bytes_per_step) == ("growing", 133)
    assert found.plateau_bytes == pytest.approx(570e6, rel=0.01)
    assert "544 MiB came in the first" in found.reason


def slack(step):
    """As measured on OpenVINO 2022.1's dynamic LSTM: each turnover of its full cache adds less than the last."""
    turnovers = enumerate([137, 100, 63, 55, 40, 25, 10], start=1)
    return sum(rate * min(5000, max(0, step - 5000 * turnover)) for turnover, rate in turnovers)


@pytest.mark.parametrize("budget", [120, 180, 240, 360, 600])
def test_the_slack_of_a_full_cache_is_never_a_leak_and_the_floor_covers_it(budget):
    found = judge(run(0.012, budget, heap=total(cache(114_000, 5000), slack)))
    assert found.verdict == ("inconclusive" if budget == 120 else "bounded")
    if found.verdict == "bounded":
        assert found.plateau_bytes == pytest.approx(570e6, rel=0.01)
        assert found.floor_bytes_per_step >= slack(found.steps) - slack(found.steps - 1)


@pytest.mark.parametrize("budget", [120, 180, 240, 360, 600])
def test_a_steady_leak_after_a_full_cache_is_never_taken_for_slack(budget):
    assert judge(run(0.012, budget, heap=total(cache(114_000, 5000), line(133)))).verdict in ("inconclusive", "growing")


def test_a_fading_rise_after_a_heavy_first_step_is_not_taken_for_slack():
    heap = total(cache(500 * MIB, 1), lambda step: slack(step + 5000))
    assert judge(run(0.012, 180, heap=heap)).verdict != "bounded"


@pytest.mark.parametrize(("entries", "levelled"), [(1000, False), (5000, True), (1_000_000, False)])
def test_only_a_cache_that_filled_late_is_worth_more_time(entries, levelled):
    samples = run(0.012, budget=100, heap=total(cache(114_000, entries), line(8)))
    assert Curves(samples, samples.traces[0]).has_levelled() == levelled


@pytest.mark.parametrize(("live", "verdict"), [(4 * MIB, "retained"), (500 * MIB, "bounded")])
def test_idle_memory_does_not_hide_a_larger_cache(live, verdict):
    heap, held = cache(live / 5000, 5000), cache(60 * MIB / 9000, 9000)
    assert judge(run(heap=heap, held=held, rss=total(heap, held))).verdict == verdict


@quick
@given(entry=st.integers(16, 16 * KIB), period=st.integers(2, 60_000))
def test_a_sawtooth_is_no_leak(entry, period):
    assert judge(run(heap=sawtooth(entry, period))).verdict.is_leak_free


@quick
@given(spread=st.integers(1, 4 * MIB), seed=st.integers(0, 1000))
def test_noise_is_no_leak_and_a_leak_above_its_floor_is_not_missed(spread, seed):
    control = judge(run(heap=noise(spread, seed)))
    assert control.verdict.is_leak_free
    leaking = judge(run(heap=total(noise(spread, seed), line(2 * control.floor_bytes_per_step))))
    assert not leaking.verdict.is_leak_free


@quick
@given(seed=st.integers(0, 1000))
def test_a_live_set_that_wanders_is_no_leak(seed):
    source = random.Random(seed)
    waves = [(source.uniform(2e3, 4e4), source.uniform(0, 7)) for _ in range(8)]
    wander = lambda step: sum(MIB * math.sin(step / length + phase) for length, phase in waves)  # noqa: E731
    assert judge(run(heap=wander)).verdict != "growing"


@quick
@given(lump=st.integers(64 * KIB, 4 * MIB), period=st.integers(2, 60_000))
def test_a_leak_in_rare_lumps_is_a_leak(lump, period):
    found = judge(run(heap=lambda step: lump * (step // period)))
    assert found.verdict == "growing"
    assert found.bytes_per_step == pytest.approx(lump / period, rel=0.15)


@quick
@given(onset=st.integers(1, 100_000), rate=st.sampled_from([32, 4 * KIB]))
def test_a_late_leak_is_a_leak(onset, rate):
    found = judge(run(heap=lambda step: rate * max(0, step - onset)))
    assert found.verdict == "growing"
    assert found.bytes_per_step == pytest.approx(rate, rel=0.1)


@quick
@given(st.lists(st.integers(1, 300_000), min_size=1, max_size=4))
def test_a_thread_pool_that_grows_a_few_times_is_no_leak(moments):
    assert judge(run(heap=lambda step: 1_200_000 * sum(step > moment for moment in moments))).verdict.is_leak_free


@pytest.mark.parametrize(
    "shape",
    [
        pytest.param(lambda step: MIB * min(step.bit_length(), 20), id="a slab for each doubling"),
        pytest.param(lambda step: 100 * MIB * (1 - math.exp(-step / 50_000)), id="a cache with random keys"),
    ],
)
def test_growth_that_fades_is_bounded(shape):
    assert judge(run(heap=shape)).verdict == "bounded"


def test_a_vector_that_keeps_doubling_is_a_leak():
    found = judge(run(heap=lambda step: 8 << step.bit_length()))
    assert found.verdict == "growing"
    assert found.interval[0] <= 8 * 1.5 <= found.interval[1]


@pytest.mark.parametrize("entries", range(512, 1024, 32))
def test_a_doubling_vector_is_not_level_between_two_of_its_jumps(entries):
    """As in torch 2.16.0, where MKL keeps a row for each thread that it has seen, beside two one-off rises."""
    others = lambda step: 110 * KIB * (step > 16) + 372 * KIB * (step > 5000)  # noqa: E731
    found = judge(run(5e-4, heap=total(others, lambda step: 132 * entries << (step // entries).bit_length())))
    assert found.verdict == "growing", found.reason


def test_a_fast_leak_is_decided_before_it_takes_two_gibibytes():
    found = judge(run(1e-3, heap=line(9 * MIB)))
    assert found.verdict == "growing"
    assert found.steps * 9 < 2048


@pytest.mark.parametrize("counter", ["descriptors", "threads", "children"])
def test_counts_leak_without_bytes(counter):
    found = judge(run(heap=flat, **{counter: line(1)}))
    assert (found.verdict, found.bytes_per_step) == ("growing", 0)
    assert [(growth.counter, growth.per_step) for growth in found.growing] == [(counter, 1)]


def test_resident_memory_is_not_counted_beside_the_heap():
    assert judge(run(heap=line(4096), rss=line(4096))).bytes_per_step == 4096


def test_untouched_mappings_beside_a_heap_leak_count_as_far_as_they_are_resident():
    found = judge(run(1e-2, heap=line(5800), mapped=line(256 * KIB), private=line(4096), rss=line(5800 + 4096)))
    assert found.bytes_per_step == 5800 + 4096
    assert {growth.counter: growth.per_step for growth in found.growing} == {
        "heap": 5800,
        "mapped": 256 * KIB,
        "private": 4096,
    }


def test_untouched_mappings_that_leak_with_only_their_handles_count_in_full():
    assert judge(run(heap=line(120), mapped=line(61_440), rss=line(120))).bytes_per_step == 61_560


@pytest.mark.parametrize("counter", ["heap", "mapped", "shared"])
def test_a_cache_of_mostly_untouched_pages_is_bounded_and_a_leak_of_them_is_a_leak(counter):
    def growing(shape):  # OpenVINO's kernels for each new shape
        return judge(run(3e-3, **{"heap": flat, counter: shape(MIB), "rss": shape(110 * KIB)})).verdict

    assert (growing(lambda size: cache(size, 5000)), growing(line)) == ("bounded", "growing")


@pytest.mark.parametrize("step_seconds", [0.002, 0.008, 0.01, 0.013])
def test_a_cache_of_5000_entries_is_outlasted_where_the_budget_allows(step_seconds):
    assert judge(run(step_seconds, heap=cache(100 * KIB, 5000))).verdict != "growing"
    assert judge(run(step_seconds, heap=line(100 * KIB))).verdict == "growing"


def test_memory_lost_inside_a_region_mapped_up_front_is_a_leak():
    found = judge(run(heap=flat, held=flat, mapped=flat, rss=line(4096)))
    assert (found.verdict, found.growing[0].counter) == ("growing", "rss")


def test_with_only_psutil_the_floor_is_coarser_and_a_leak_is_still_found():
    assert judge(run(rss=line(256))).verdict == "growing"
    assert judge(run(rss=flat)).floor_bytes_per_step > 10 * judge(run(heap=flat)).floor_bytes_per_step


def test_growth_of_the_process_but_not_of_live_memory_is_retained():
    idle = cache(256 * KIB, 2000)
    found = judge(run(heap=cache(400, 2000), held=idle, rss=idle))
    assert found.verdict == "retained"
    assert found.plateau_bytes == pytest.approx(500 * MIB, rel=0.02)


@pytest.mark.parametrize(("trimmed", "verdict"), [(8 * MIB, "retained"), (0, "clean")])
def test_an_array_that_was_freed_is_retained_if_a_trim_returns_it(trimmed, verdict):
    samples = run(heap=flat, held=cache(8 * MIB, 1), rss=cache(8 * MIB, 1))
    samples.traces[0].trimmed = trimmed
    assert judge(samples).verdict == verdict


def bursts(samples, drained=flat, collected=flat):
    samples.sync_call = "mx.nd.waitall()"
    samples.traces[0].bursts = [
        Burst(steps=2**n, drained=drained(2**n), collected=collected(2**n)) for n in range(1, 11)
    ]
    return judge(samples)


def test_a_drain_that_returns_more_for_each_longer_burst_is_a_backlog():
    found = bursts(run(heap=flat), drained=line(256 * KIB))
    assert (found.verdict, found.bytes_per_step, found.advice) == (
        "backlog",
        256 * KIB,
        "Call mx.nd.waitall() in the loop.",
    )


def test_slow_steps_whose_drain_grows_longer_are_a_backlog_under_their_temporaries():
    samples = run(3.0, heap=flat)
    seen = [(2, 67, 5.5), (4, 27, 11.0), (8, 77, 23.0)]  # SSD inference: steps, MiB and seconds
    samples.traces[0].bursts = [
        Burst(steps=steps, drained=size * MIB, drain_seconds=wait) for steps, size, wait in seen
    ]
    assert judge(samples).verdict == "backlog"


def test_a_queue_with_a_bound_is_no_backlog():
    assert bursts(run(heap=flat), drained=cache(32 * KIB, 64)).verdict == "clean"


def test_a_leak_under_a_backlog_is_a_leak():
    assert bursts(run(heap=line(38)), drained=line(256 * KIB)).verdict == "growing"


def test_memory_that_a_collection_returns_is_deferred():
    found = bursts(run(heap=flat), collected=line(16 * KIB))
    assert (found.verdict, found.bytes_per_step) == ("deferred", 16 * KIB)


def test_slow_steps_on_the_jvm_are_followed_until_their_garbage_is_a_pile():
    samples = run(0.03, heap=flat)
    samples.runtime, samples.sync_call = "jvm", "waitall()"
    while isinstance(asked := what_next(samples), experiments.RunBurst):
        burst = Burst(steps=asked.steps, drained=0, collected=4600 * asked.steps, seconds=0.03 * asked.steps)
        samples.traces[0].bursts.append(burst)
    assert (asked.verdict, asked.bytes_per_step, burst.steps) == ("deferred", 4600, 256)


def test_memory_that_happens_to_go_during_one_collection_is_not_deferred():
    assert bursts(run(heap=flat), collected=lambda steps: 9 * MIB * (steps == 4)).verdict == "clean"


@quick
@given(budget=st.floats(0.01, 7.0))
def test_a_short_budget_never_turns_a_filling_cache_into_an_answer(budget):
    found = judge(run(1e-3, budget, heap=cache(4096, 10_000)))
    assert (found.verdict, found.bytes_per_step) == ("inconclusive", None)
    assert judge(run(1e-3, found.suggested_budget, heap=cache(4096, 10_000))).verdict == "bounded"


def test_a_larger_budget_outlasts_a_larger_cache():
    assert judge(run(budget=1200, heap=cache(64, 1_000_000))).verdict == "bounded"


def test_slow_steps_that_each_lose_a_block_are_never_clean():
    assert judge(run(0.1, 120, heap=line(32))).verdict == "inconclusive"
    assert judge(run(0.1, heap=line(32))).verdict == "growing"


def test_the_suggested_budget_is_longer_than_a_run_that_stretched_its_own():
    samples = run(0.01, heap=lambda step: 40_000 * math.sqrt(step))
    spent = sum(trace.wall_seconds for trace in samples.traces)
    assert spent > 2 * samples.budget
    assert judge(samples).suggested_budget >= 2 * spent


def test_stored_samples_give_the_same_verdict():
    samples = run(heap=total(line(300), noise(100_000)))
    assert judge(msgspec.json.decode(msgspec.json.encode(samples), type=Samples)) == judge(samples)


@pytest.mark.parametrize(("kind", "verdict"), [("unavailable", "unavailable"), ("died", "error"), ("build", "error")])
def test_a_failure_outweighs_the_samples_before_it(kind, verdict):
    samples = run(heap=flat)
    samples.failure = Failure(kind=kind, reason="why")
    assert (judge(samples).verdict, judge(samples).reason) == (verdict, "why")


def on_gpu(scope="process", idle_drift=None, **counters):
    samples = run(**{"heap": flat, "device_allocated": flat, "device_reserved": flat, "driver": flat} | counters)
    samples.driver_scope = scope
    for trace in samples.traces:
        trace.idle_drift = idle_drift
    return judge(samples)


def pages(shape):
    return lambda step: -(-shape(step) // (2 * MIB)) * 2 * MIB


def test_a_kept_tensor_leaks_in_the_device_allocator_and_is_counted_once():
    found = on_gpu(device_allocated=line(512), device_reserved=pages(line(512)), driver=pages(line(512)))
    assert (found.verdict, found.place, found.bytes_per_step) == ("growing", "device allocator", 512)


def test_memory_lost_below_the_framework_leaks_in_the_driver():
    found = on_gpu(driver=pages(line(4096)))
    assert (found.verdict, found.place, found.growing[0].counter) == ("growing", "driver", Counter.DRIVER)
    assert "this process's" in found.reason


def test_a_context_and_its_workspaces_are_bounded():
    found = on_gpu(driver=cache(600 * MIB, 1))
    assert (found.verdict, found.place, found.plateau_bytes) == ("bounded", "driver", 600 * MIB)


def test_a_caching_allocators_reserve_is_retained():
    reserve = cache(2 * MIB, 200)
    found = on_gpu(device_reserved=reserve, driver=reserve)
    assert (found.verdict, found.place) == ("retained", "device allocator")


@pytest.mark.parametrize(
    ("idle_drift", "verdict"), [(0, "growing"), (64 * MIB, "inconclusive"), (None, "inconclusive")]
)
def test_the_whole_devices_figure_counts_only_if_it_rests_with_the_probe(idle_drift, verdict):
    found = on_gpu("device", idle_drift, driver=pages(line(4096)))
    assert found.verdict == verdict
    assert "whole device's" in found.reason


@pytest.mark.parametrize("step_seconds", [1e-6, 1e-3, 0.05])
def test_lost_memory_is_proved_within_2000_steps_and_5_seconds(step_seconds):
    found = judge(run(step_seconds, lost=line(48), heap=line(48)))
    assert (found.verdict, found.evidence, found.bytes_per_step) == ("leak", "lost", 48)
    assert found.steps <= 2000
    assert found.seconds <= 5


@quick
@given(steps=st.integers(1, 1300))
def test_memory_that_is_lost_only_at_first_is_no_leak(steps):
    assert judge(run(lost=cache(1024, steps), heap=cache(1024, steps))).verdict.is_leak_free


def test_a_loss_whose_pace_swings_from_window_to_window_is_proved():
    def swinging(step):
        windows = [0, 400, 800, 1200, 1600, *(1600 + 800 * (2**doubling - 1) for doubling in range(1, 20))]
        spans = enumerate(itertools.pairwise(windows))
        return sum((32, 160)[place % 2] * max(0, min(step, end) - start) for place, (start, end) in spans)

    found = judge(run(1e-3, lost=swinging, heap=swinging))
    assert (found.verdict, found.evidence) == ("leak", "lost")
    assert found.interval[0] < 96 < found.interval[1]


def test_a_loss_that_keeps_fading_is_not_proved_by_lasting():
    fading = lambda step: 1e7 * step / (100 + step)  # noqa: E731
    found = judge(run(1e-3, lost=fading, heap=total(fading, line(500))))
    assert (found.verdict, "Scans found lost blocks, but too unevenly" in found.reason) == ("growing", True)


def test_a_leak_smaller_than_the_drift_is_still_found_by_the_scans():
    assert judge(run(1.0, lost=line(32), heap=total(line(32), noise(4000)))).evidence == "lost"


def test_the_rate_of_lost_memory_leaves_out_a_table_that_is_resized_now_and_then():
    resized = total(lambda step: 8000 * (step > 540), lambda step: 16_000 * (step > 1080))
    assert judge(run(lost=line(48), heap=total(line(48), resized))).bytes_per_step == 48


def test_the_rate_of_lost_memory_leaves_out_a_cache_that_fills_beside_it():
    found = judge(run(lost=line(64), heap=total(line(64), cache(4096, 20_000))))
    assert (found.evidence, found.bytes_per_step) == ("lost", 64)


def test_growth_with_no_evidence_is_outlasted_for_as_long_as_the_budget_allows():
    assert judge(run(2e-3, lost=flat, heap=cache(500, 20_000))).verdict == "bounded"
    found = judge(run(2e-3, lost=flat, heap=line(500)))
    assert (found.verdict, found.evidence) == ("growing", "trend")
    assert f"A cache of more than {found.steps:,} entries" in found.reason


@pytest.mark.parametrize("step_seconds", [0.005, 0.007, 0.01, 0.02])
def test_a_table_that_fills_ever_more_slowly_is_no_leak(step_seconds):
    table = lambda step: 16_384 * 90 * (1 - math.exp(-step / 16_384))  # noqa: E731
    assert judge(run(step_seconds, lost=flat, heap=total(table, sawtooth(300, 100)))).verdict != "growing"


def test_the_floor_is_that_of_the_coarsest_source():
    found = judge(run(1e-3, heap=flat, private=noise(MIB), mapped=flat))
    assert found.floor_bytes_per_step == found.floors["private"] > 10 * found.floors["heap"]


def test_a_rate_that_varies_has_a_wide_interval():
    found = judge(run(heap=lambda step: 1000 * step + (step / 100) ** 2))
    assert found.interval[1] > 1.1 * found.interval[0]


def test_a_run_goes_on_until_its_floor_is_under_a_neighbours_rate():
    assert judge(run(0.01, heap=flat)).floor_bytes_per_step > 33
    assert judge(run(0.01, wanted_floor=33, heap=flat)).floor_bytes_per_step < 33


@pytest.mark.parametrize("pages", [line(8192), line(150), cache(4096, 10_000)], ids=["fast", "slow", "to its end"])
def test_resident_pages_of_a_mapped_file_are_neither_a_leak_nor_a_plateau(pages):
    found = judge(run(1e-6, heap=flat, held=flat, private=flat, rss=pages, file_pages=pages))
    assert found.verdict == "clean"
    assert "as mapped files were read" in found.reason


def test_shared_memory_that_fills_is_not_taken_for_a_mapped_file():
    pages = cache(40_960, 1024)
    found = judge(run(heap=flat, held=flat, private=flat, rss=pages, file_pages=pages, memory_files=pages))
    assert (found.verdict, found.plateau_bytes) == ("bounded", 40 * MIB)
    assert "mapped files" not in found.reason


def test_a_plateau_beside_a_mapped_file_has_its_own_size():
    heap, pages = cache(4096, 2048), line(8192)
    found = judge(run(heap=heap, held=flat, private=flat, rss=total(heap, pages), file_pages=pages))
    assert (found.verdict, found.plateau_bytes) == ("bounded", 8 * MIB)


def test_the_rate_in_a_bundled_allocator_is_what_it_uses():
    found = judge(run(heap=flat, bundled=line(500), private=line(800), mapped=line(1500)))
    assert found.bytes_per_step == 500


def test_a_small_table_that_slow_steps_fill_late_is_outlasted():
    assert judge(run(0.009, lost=flat, heap=cache(100, 12_000))).verdict.is_leak_free
    assert judge(run(0.009, lost=flat, heap=line(100))).verdict == "growing"


@pytest.mark.parametrize(("entries", "is_leak"), [(7000, False), (10**9, True)])
def test_what_follows_a_cache_that_has_just_filled_is_not_a_leak_yet(entries, is_leak):
    samples = run(0.0138, lost=flat, heap=cache(114_000, 5000), private=cache(8192, entries))
    assert (judge(samples).verdict == "growing") == is_leak


@pytest.mark.parametrize(("beside", "rate"), [(cache(20, 2000), 208), (line(100), 308)])
def test_a_childs_warm_up_is_not_part_of_its_rate_but_what_a_scan_misses_is(beside, rate):
    found = judge(run(lost=line(208), heap=flat, child_memory=total(line(208), beside)))
    assert (found.evidence, found.bytes_per_step) == ("lost", rate)


@pytest.mark.parametrize("touched_per_step", [40, 80])
def test_pages_that_a_librarys_allocator_first_touches_are_not_part_of_the_rate(touched_per_step):
    pages = total(line(96), cache(touched_per_step, 2000))
    found = judge(run(lost=line(96), lost_from=Counter.PRIVATE, heap=cache(1, 400), private=pages))
    assert (found.evidence, found.bytes_per_step) == ("lost", 96)


def test_what_the_allocator_held_before_the_first_step_is_not_retained():
    samples = run(heap=flat, held=flat, rss=cache(8 * MIB, 1))
    samples.traces[0].trimmed = 8 * MIB
    assert judge(samples).verdict == "clean"


def test_a_rare_loss_that_the_first_scans_missed_is_scanned_for_again():
    lumps = lambda step: MIB * (step // 500)  # noqa: E731
    assert judge(run(lost=lambda step: lumps(step) * (step > 800), heap=lumps)).evidence == "lost"


def test_a_long_experiment_that_uses_up_the_budget_does_not_leave_the_growth_undecided():
    samples = run(0.002, budget=36, heap=line(200))
    samples.budget, samples.is_budget_fixed, trace = 120, False, samples.traces[0]
    trace.limits.append(Limit(path="app.sessions[...]", kind="untested", is_final=True))
    for column in (trace.steps, trace.seconds, trace.counters[Counter.HEAP]):
        column.append(5 * column[-1])
    trace.wall_seconds = trace.seconds[-1]
    assert isinstance(what_next(samples), experiments.Advance)


def test_the_rule_contradicts_no_published_answer():
    cells = [
        cell for cell in read_all([Path(__file__).parents[2] / "reports/results"], pytest.fail) if cell.samples.traces
    ]
    pairs = [(cell.verdict, judge(cell.samples).verdict) for cell in cells if cell.verdict.is_answer]
    assert all(was.keeps_growing == now.keeps_growing for was, now in pairs)
    # It may want a longer look than an older method took.
    assert sum(not now.is_answer for _, now in pairs) < len(pairs) / 200


def test_the_default_budget_stretches_to_wait_for_the_clock_on_a_busy_machine():
    busy = {"step_seconds": 0.02, "lost": flat, "heap": flat, "per_minute": 2000, "slowdown": 1.5}
    assert judge(run(**busy)).verdict == "clean"
    cut_short = judge(run(budget=120, **busy))
    assert cut_short.verdict == "inconclusive"
    assert "the clock" in cut_short.reason
