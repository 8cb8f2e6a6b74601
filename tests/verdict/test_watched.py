"""The judge of a watch, on curves with known answers."""

import random

import pytest
from leakmatrix.samples import Counter, Samples, Trace
from leakmatrix.sightings import Sighting, Watch
from leakmatrix.verdict.watched import judge_watch, next_wait

MIB, START = 1 << 20, 50 << 20


def is_decided(samples):
    return next_wait(samples) is None


def watched(rss, seconds=120, sightings=(), fixed=False, descriptors=lambda _: 5, **watch):
    times = [each / 2 for each in range(2 * seconds + 1)]
    counters = {Counter.RSS: [START + int(rss(t)) for t in times], Counter.DESCRIPTORS: list(map(descriptors, times))}
    trace = Trace(steps=[int(1000 * t) for t in times], seconds=times, counters=counters)
    seen = Watch(sightings=list(sightings), snapshots=9, **watch)
    return Samples(traces=[trace], outside=True, budget=120, is_budget_fixed=fixed, memory_limit=16 << 30, watch=seen)


def sighting(kind, size, count=None, seconds=120, **fields):
    times = [seconds * (0.5 + part / 12) for part in range(7)]
    counts = [int(count(t)) for t in times] if count else []
    return Sighting(kind=kind, pid=1, seconds=times, bytes=[int(size(t)) for t in times], counts=counts, **fields)


def noise(size, seed=0):
    source = random.Random(seed)
    return lambda _: source.uniform(0, size)


@pytest.mark.parametrize(
    ("rss", "verdict"),
    [
        pytest.param(lambda t: t * 40 * MIB / 3600, "growing", id="slow"),
        pytest.param(lambda t: t // 20 * 20 * MIB, "growing", id="bursts"),
        pytest.param(lambda t: t // 50 * 20 * MIB, "inconclusive", id="rare-bursts"),
        pytest.param(lambda t: t // 70 * 20 * MIB, "inconclusive", id="one-burst"),
        pytest.param(lambda t: (t > 115) * 20 * MIB, "inconclusive", id="late-burst"),
        pytest.param(lambda t: min(t, 100) * MIB, "inconclusive", id="stops-late"),
        pytest.param(lambda t: min(t, 70) * MIB, "bounded", id="stops"),
        pytest.param(lambda t: min(t, 2) * MIB, "clean", id="starts-up"),
        pytest.param(lambda t: t % 10 * MIB, "clean", id="sawtooth"),
        pytest.param(lambda t: t % 10 * MIB + t * MIB, "growing", id="rising-sawtooth"),
        pytest.param(noise(MIB // 8), "clean", id="noise"),
    ],
)
def test_growth_has_stopped_only_if_that_was_seen(rss, verdict):
    assert judge_watch(watched(rss)).verdict == verdict


@pytest.mark.parametrize("seed", range(20))
@pytest.mark.parametrize("per_second", [0, 5000, 50_000])
def test_no_leak_is_claimed_above_the_floor_and_none_is_made_of_noise(seed, per_second):
    jitter = noise(4 * MIB, seed)
    answer = judge_watch(watched(lambda t: per_second * t + jitter(t)))
    assert answer.verdict != "leak"
    assert per_second or not answer.verdict.keeps_growing
    assert not answer.verdict.is_leak_free or 1000 * answer.floor_bytes_per_step > per_second


def test_no_leak_is_said_only_after_the_whole_budget_and_leads_with_the_floor():
    assert not any(is_decided(watched(lambda _: 0, seconds)) for seconds in (15, 60, 119))
    assert is_decided(watched(lambda _: 0))
    assert judge_watch(watched(lambda _: 0)).reason.startswith("No lasting growth above 15 MiB an hour")


@pytest.mark.parametrize(("share", "verdict"), [(0.95, "clean"), (0.4, "growing")])
def test_an_allowed_holder_is_listed_and_excuses_only_its_own_growth(share, verdict):
    held = sighting("held", lambda t: t * MIB * share, lambda t: 85 * t, holder="app.SEEN", holder_type="dict")
    samples = watched(lambda t: t * MIB, sightings=[held])
    samples.allow = ("SEEN",)
    answer = judge_watch(samples)
    assert answer.verdict == verdict
    assert ("app.SEEN[...]", "clean") in [(each.holder, each.verdict) for each in answer.findings]


def test_a_slow_start_is_waited_out():
    def starting(seconds):
        modules = sighting("held", lambda t: min(t, 60) * MIB, lambda t: 30 * min(t, 60), seconds, holder="sys.modules")
        return watched(lambda t: min(t, 60) * MIB, seconds, [modules], imported_until=min(seconds, 60))

    assert [is_decided(starting(seconds)) for seconds in (45, 120, 150)] == [False, False, True]
    assert judge_watch(starting(150)).verdict == "bounded"


def test_a_holder_is_named_with_its_share_and_the_time_to_the_limit():
    fields = {"holder": "app.REQS._metrics", "holder_type": "dict", "kept_by": "prometheus_client", "version": "0.21.1"}
    held = sighting("held", lambda t: t * MIB * 0.9, lambda t: 85 * t, **fields)
    answer = judge_watch(watched(lambda t: t * MIB, sightings=[held], limit=2 << 30, is_container=True))
    assert (answer.verdict, answer.evidence, answer.holder) == ("growing", "held", "app.REQS._metrics[...]")
    assert answer.reason == (
        "app.REQS._metrics gains 85 entries a second (3.2 GiB an hour, 90% of the growth). "
        "It is a dict of prometheus_client 0.21.1. At this pace the container reaches 2 GiB in 35 min."
    )
    assert "Remove" not in answer.advice


@pytest.mark.parametrize(
    ("limit", "beside", "verdict"), [(60_000, 0, "bounded"), (60_000, MIB, "growing"), (10**9, 0, "growing")]
)
def test_a_declared_limit_excuses_only_what_it_explains_and_only_if_it_fits(limit, beside, verdict):
    cache = sighting("held", lambda t: t * 400_000, lambda t: 400 * t, holder="q", holder_type="deque", limit=limit)
    answer = judge_watch(watched(lambda t: t * (400_000 + beside), sightings=[cache]))
    assert answer.verdict == verdict
    assert (answer.plateau_bytes == 60_000_000) == (verdict == "bounded")


def test_a_full_cache_whose_entries_grow_is_not_bounded():
    cache = sighting("held", lambda t: t * MIB, lambda _: 100, holder="q", holder_type="deque", limit=100)
    assert judge_watch(watched(lambda t: t * MIB, sightings=[cache])).verdict == "growing"


@pytest.mark.parametrize(("kind", "verdict"), [("lost", "leak"), ("garbage", "deferred"), ("free", "retained")])
def test_what_a_snapshot_shows_decides(kind, verdict):
    seen = sighting(kind, lambda t: t * MIB, lambda t: 10 * t, types=["Request"])
    assert judge_watch(watched(lambda t: t * MIB, sightings=[seen])).verdict == verdict


def test_a_budget_that_the_user_gave_is_used_to_see_whether_growth_stops():
    held = sighting("held", lambda t: t * MIB, lambda t: t, seconds=45, holder="q", holder_type="dict")
    assert is_decided(watched(lambda t: t * MIB, 45, [held]))
    assert not is_decided(watched(lambda t: t * MIB, 45, [held], fixed=True))


def test_descriptors_that_keep_growing_are_a_finding():
    answer = judge_watch(watched(lambda _: 0, descriptors=int))
    assert (answer.verdict, answer.growing[0].counter) == ("growing", "descriptors")


def test_a_program_that_crashed_is_not_told_to_run_for_longer():
    answer = judge_watch(watched(lambda _: 0, 20, has_ended=True, exit_code=-11))
    assert answer.verdict == "inconclusive"
    assert "Segmentation fault" in answer.reason
    assert "longer" not in answer.advice


def test_a_holder_that_grows_in_bursts_is_named():
    def bursts(t):
        return t // 20 * 20 * MIB

    held = sighting("held", bursts, lambda t: t // 20, seconds=79, holder="keep", holder_type="list")
    assert judge_watch(watched(bursts, 120, [held])).holder == "keep[...]"


def test_one_jump_in_a_collections_size_does_not_change_its_rate():
    held = sighting("held", lambda t: 1000 * t + (t > 65) * 9 * MIB, int, holder="keep", holder_type="list")
    assert judge_watch(watched(lambda _: 0, sightings=[held])).bytes_per_hour == pytest.approx(3600 * 1000)


def test_a_level_rss_is_no_answer_while_the_snapshots_are_too_few():
    samples = watched(lambda _: 0)
    samples.watch.snapshots = 2
    assert not is_decided(samples)
    assert judge_watch(samples).verdict == "inconclusive"
