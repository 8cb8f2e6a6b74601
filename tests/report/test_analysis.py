import pytest
from hypothesis import given
from hypothesis import strategies as st
from leakmatrix.analysis.overview import Overview
from leakmatrix.analysis.ranges import leak_ranges
from leakmatrix.results.cell import ProbeRecord
from leakmatrix.samples import Counter, Samples
from leakmatrix.verdict.judgement import Finding, Growth, Verdict

from tests.report.scripted import cell, history


def sentences(cells):
    return [finding.sentence for finding in Overview(cells).leaks]


def status(cells, version):
    return next(one for one in Overview(cells).packages[0].statuses if one.release.version == version)


@given(st.lists(st.sampled_from(Verdict), max_size=12))
def test_ranges_hold_every_leak_and_end_only_at_answers(verdicts):
    ranges = leak_ranges(enumerate(verdicts))
    assert [bad for one in ranges for bad in one.bad] == [i for i, v in enumerate(verdicts) if v.keeps_growing]
    for one in ranges:
        start = -1 if one.last_clean is None else one.last_clean
        end = len(verdicts) if one.first_fixed is None else one.first_fixed
        assert all(verdicts[edge].is_leak_free for edge in (one.last_clean, one.first_fixed) if edge is not None)
        assert not any(verdict.is_leak_free for verdict in verdicts[start + 1 : end])


@pytest.mark.parametrize(
    ("letters", "expected"),
    [
        ("cLLLc", ["demo 1.1.0 to 1.3.0 lose 38 B per call; fixed in 1.4.0. Not in 1.0.0."]),
        ("LB", ["demo 1.0.0 loses 38 B per call; fixed in 1.1.0."]),
        ("L c", ["demo 1.0.0 loses 38 B per call; fixed by 1.2.0."]),
        ("L?c", ["demo 1.0.0 loses 38 B per call; fixed after 1.0.0, by 1.2.0 at the latest. No answer for 1.1.0."]),
        ("L!L", ["demo 1.0.0 and 1.2.0 lose 38 B per call; no fix was measured. No answer for 1.1.0."]),
        ("Lu", ["demo 1.0.0 loses 38 B per call; no fix was measured. No answer for 1.1.0."]),
        ("c?L", ["demo 1.2.0 loses 38 B per call; no fix was measured. Not in 1.0.0. No answer for 1.1.0."]),
        (
            "LcL",
            [
                "demo 1.0.0 loses 38 B per call; fixed in 1.1.0.",
                "demo 1.2.0 loses 38 B per call; no fix was measured. Not in 1.1.0.",
            ],
        ),
        ("cB?uQ", []),
    ],
)
def test_sentences(letters, expected):
    assert sentences(history(letters)) == expected


def test_releases_sort_as_versions_and_by_their_stated_order():
    cells = [cell("2019.10"), cell("nightly"), cell("2019.9"), cell("2018 R5", order="2018.5")]
    assert [release.version for release in Overview(cells).releases] == ["2018 R5", "2019.9", "2019.10", "nightly"]


def test_a_release_that_only_other_probes_ran_on_is_a_gap():
    assert "No answer for 1.1.0" in sentences([*history("L c"), *history("ccc", probe="other")])[0]


def test_a_partial_fix_is_named_and_a_wobble_or_relapse_is_not():
    def told(*rates):
        return sentences([cell(f"3.0.{patch}", "leak", rate) for patch, rate in enumerate(rates)])[0]

    assert "lose 279 B to 374 B per call" in told(374, 279)
    assert "Partly fixed by 3.0.1: from 374 B to 279 B." in told(374, 279)
    assert "Partly" not in told(374, 360)
    assert "Partly" not in told(374, 200, 374)


def test_a_leak_of_descriptors_needs_no_bytes():
    growing = (Growth(counter=Counter.DESCRIPTORS, per_step=1, low=1, high=1),)
    assert "loses 1 descriptor per call" in sentences([cell("1.0", "leak", 0, growing=growing)])[0]


def test_a_watched_process_leaks_by_the_hour():
    assert "130 MiB per hour" in sentences([cell("1.0", "leak", samples=Samples(outside=True))])[0]


def test_clean_on_a_python_that_never_leaked_is_no_fix():
    cells = [cell("1.0", "leak"), cell("1.0", python="3.13"), cell("1.1", python="3.13")]
    assert "no fix was measured" in sentences(cells)[0]
    assert "Seen on Python 3.10, not on 3.13." in sentences(cells)[0]
    assert "fixed in 1.1" in sentences([*cells, cell("1.1")])[0]


def test_what_else_changed_at_a_fix_is_said():
    [sentence] = sentences([cell("1.0", "leak", yanked=True), cell("1.1", python="3.11")])
    assert sentence.endswith("from 3.10 to 3.11. Yanked: 1.0.")


def test_an_edited_probe_shows_no_fix():
    edited = ProbeRecord(sha256="other", file="calls.py", source="")
    [sentence] = sentences([cell("1.0", "leak"), cell("1.1", probe_file=edited)])
    assert sentence.endswith("no fix was measured. Not ruled out in 1.1: the probe was edited between these runs.")


def test_a_large_leaks_fix_is_no_witness_against_a_later_small_one():
    cells = [
        cell("1.0", "leak", bytes_per_step=266.0),
        cell("1.1", floor_bytes_per_step=116.0),
        cell("1.2", floor_bytes_per_step=116.0),
        cell("1.3", "leak", bytes_per_step=33.0),
    ]
    large, small = sorted(sentences(cells))
    assert "fixed in 1.1" in large
    assert "Not in" not in small
    assert "Not ruled out in 1.2" in small


def test_devices_and_variants_never_fix_each_other():
    cells = [cell("1.0", "leak"), cell("1.1", device="cuda"), cell("1.2", variant="with numpy==2")]
    assert sentences(cells) == ["demo 1.0 loses 38 B per call; no fix was measured."]


def test_other_growth_is_not_claimed_across_a_different_verdict():
    [finding] = Overview(history("QQQcQ")).false_alarms
    assert finding.subject == "demo 1.0.0 to 1.2.0 and 1.4.0"


@pytest.mark.parametrize("order", [list, reversed])
def test_the_newest_measurement_wins_on_one_machine(order):
    cells = [cell(verdict="leak", date="2026-01-02T01:00:00+05:00"), cell(date="2026-01-01T23:00:00Z")]
    assert [row.verdict for row in Overview(order(cells)).rows] == ["clean"]


@pytest.mark.parametrize("elsewhere", [{"machine": "m2"}, {"backend": "docker"}])
def test_two_machines_are_both_kept_and_a_leak_on_either_counts(elsewhere):
    overview = Overview([cell(), cell(verdict="leak", **elsewhere)])
    assert len(overview.rows) == 2
    assert len(overview.disagreements) == 1
    assert "disagree on 1.0.0" in overview.leaks[0].sentence


def test_no_answer_is_no_disagreement():
    assert Overview([cell(), cell(verdict="error", machine="m2")]).disagreements == []


def test_the_release_to_move_to_is_free_of_all_the_leaks():
    cells = [*history("LcLc"), *history("LLcc", probe="b"), *history("LLLc", probe="c")]
    assert status(cells, "1.0.0").advice.startswith("Move to 1.3.0 to be rid of them.")


def test_a_nearer_release_with_fewer_leaks_is_named_too():
    cells = [*history("LLcc"), *history("LLLc", probe="b")]
    assert status(cells, "1.0.0").advice.endswith("The smallest step that helps is to 1.2.0.")
    assert status([*cells, *history("ccLc", probe="c")], "1.0.0").nearer is None


def test_the_largest_growth_comes_first_even_if_it_is_no_leak():
    cells = [
        *history("Lc"),
        *history("Lc", probe="b", rate=900),
        *history("Q", probe="c", rate=1 << 20, advice="Wait."),
    ]
    assert [leak.point.row.probe for leak in status(cells, "1.0.0").leaks] == ["b", "calls"]
    assert status(cells, "1.0.0").advice.startswith(
        "Its largest growth is not a leak: it queues up 1 MiB per call. Wait."
    )
    assert status(cells[:4] + history("Q", probe="c"), "1.0.0").advice.startswith("Move to 1.1.0")


def test_a_rate_that_drops_where_the_method_changes_is_no_partial_fix():
    cells = [cell("1.0", "leak", 265), cell("1.1", "leak", 82), cell("1.2", "leak", 63)]
    cells[-1].samples.method += 1
    assert "Partly fixed by 1.1: from 265 B to 82 B." in sentences(cells)[0]


@pytest.mark.parametrize(("rate", "is_named"), [(312, False), (90, True)])
def test_a_longer_run_explains_only_a_small_drop(rate, is_named):
    cells = [cell("1.0", "leak", 402, steps=352), cell("1.1", "leak", rate, steps=1232)]
    assert ("Partly fixed" in sentences(cells)[0]) == is_named


FROM_CONDA, FROM_PYPI = {"build": "conda-forge"}, {"build": "PyPI", "variant": "PyPI"}


def test_a_leak_in_both_published_builds_counts_once():
    cells = [*history("LLc", **FROM_CONDA), *history("L", **FROM_PYPI)]
    (sentence,) = sentences(cells)
    assert "per call; fixed in 1.2.0. Builds measured: PyPI and conda-forge." in sentence
    assert status(cells, "1.0.0").label == "1 leak"


def test_a_build_that_never_had_the_leak_shows_no_fix_and_disputes_nothing():
    (sentence,) = sentences([*history("cc", **FROM_CONDA), *history("L", **FROM_PYPI)])
    assert "per call (PyPI); no fix was measured" in sentence


def test_a_cache_that_another_build_lacks_was_not_fixed():
    cells = [cell("1.0", "bounded", plateau_bytes=600 << 20, **FROM_PYPI), cell("1.1", **FROM_CONDA)]
    assert Overview(cells).false_alarms == []


def test_cells_of_different_probe_hashes_are_never_compared():
    edited = {"probe_file": ProbeRecord(sha256="other", file="calls.py", source="", operation="call")}
    assert Overview([cell(verdict="leak"), cell(machine="m2", **edited)]).disagreements == []
    assert "Partly" not in sentences([cell("1.0", "leak", 900), cell("1.1", "leak", 38, **edited)])[0]
    assert Overview([cell("1.0", "bounded", plateau_bytes=600 << 20), cell("1.1", **edited)]).false_alarms == []


def test_advice_admits_what_the_move_leaves_and_brings():
    cells = [*history("Lc"), *history("LL", probe="b"), *history("cL", probe="c")]
    assert status(cells, "1.0.0").advice == (
        "No later release is better on the whole, but 1.1.0 is rid of 1 of these 2. "
        "That release has 1 leak that this one was not seen to have."
    )
    assert status(cells, "1.0.0").move_to is None


def test_nobody_is_sent_to_a_yanked_or_unanswered_release():
    cells = [cell("1.0", "leak"), cell("1.1", yanked=True), cell("1.2", "error"), cell("1.3")]
    assert status(cells, "1.0").move_to.release.version == "1.3"
    assert status(cells, "1.2").headline == "demo 1.2 has no answer: nothing could be measured."


def test_a_release_also_tells_of_growth_that_moving_would_not_cure():
    [(_, sentence)] = status(history("Q", advice="Call wait()."), "1.0.0").false_alarms
    assert sentence == "Not a leak: it queues up 38 B per call. Call wait()."


def test_a_skipped_release_is_not_claimed_but_is_warned():
    cells = [*history("LLL L"), *history("ccccc", probe="other")]
    assert sentences(cells)[0].startswith("demo 1.0.0 to 1.2.0 and 1.4.0 lose")
    skipped = status(cells, "1.3.0")
    assert skipped.leaks == []
    assert skipped.headline == "demo 1.3.0 probably leaks (1 of 2 operations tried)."
    assert skipped.nearby[0].sentence.startswith("It lies between 1.2.0 and 1.4.0, which both lose 38 B per call.")


def test_python_changes_are_marked_between_answered_releases():
    pythons = {"1.0": "3.6", "1.2": "3.6", "1.3": "3.7"}
    cells = [cell("1.1", "unavailable", python="3.5"), *(cell(one, python=python) for one, python in pythons.items())]
    assert [release.version for release in Overview(cells).releases if release.python_changes] == ["1.3"]


def test_a_fix_that_was_not_measured_again_is_counted_and_admitted():
    advice = status([*history("Lc"), *history("LLLc", probe="b")], "1.0.0").advice
    assert "to be rid of them. For 1 of them, the fix was measured only on an earlier release." in advice


def test_a_probe_that_leaks_on_purpose_blames_no_release():
    cells = history("LL", probe_file=ProbeRecord(sha256="", file="", source="", on_purpose=True))
    assert sentences(cells) == []
    assert status(cells, "1.0.0").headline == "demo 1.0.0 shows no leak of its own (1 operation tried)."


@pytest.mark.parametrize(
    ("later", "found"),
    [
        (cell("1.1.0"), True),
        (cell("1.1.0", "bounded", plateau_bytes=400 << 20), False),
        (cell("1.1.0", "error"), False),
    ],
)
def test_a_large_plateau_is_a_finding_only_where_the_next_release_does_without_it(later, found):
    findings = Overview([cell("1.0.0", "bounded", plateau_bytes=600 << 20), later]).false_alarms
    sentence = (
        "demo 1.0.0 grows by 600 MiB over repeats of one call; it then levels off, and 1.1.0 does not need that memory."
    )
    assert [finding.sentence for finding in findings] == [sentence] * found


def test_a_release_is_told_of_its_large_plateau_and_not_of_a_small_one():
    cells = [cell("1.0.0", "bounded", plateau_bytes=600 << 20), cell("1.1.0", "bounded")]
    [(_, sentence)] = status(cells, "1.0.0").false_alarms
    assert sentence == "Not a leak: it levels off at 600 MiB over repeats of one call."
    assert status(cells, "1.1.0").false_alarms == []


def test_a_jvm_release_that_never_ran_shows_no_python_and_its_reason_is_a_sentence():
    probe = ProbeRecord(sha256="ab" * 32, file="crop.scala", source="")
    [release] = Overview(
        [cell("1.0", "unavailable", probe_file=probe, reason="no jar", advice="Add a mirror.")]
    ).releases
    assert not release.pythons
    assert release.rows[0].reason_and_advice == "no jar. Add a mirror."


def test_a_neighbour_whose_floor_is_above_the_rate_is_no_boundary():
    coarse = {"floor_bytes_per_step": 116}
    cells = [cell("1.0.0", **coarse), cell("1.1.0", "leak", 33), cell("1.2.0", **coarse), cell("1.3.0")]
    assert sentences(cells) == [
        "demo 1.1.0 loses 33 B per call; fixed after 1.1.0, by 1.3.0 at the latest. "
        "Not ruled out in 1.0.0 and 1.2.0: a leak this small would not have shown there."
    ]
    assert status(cells, "1.1.0").move_to.release.version == "1.3.0"


def test_a_clean_cell_of_an_edited_probe_is_no_fix():
    edited = ProbeRecord(sha256="cd" * 32, file="calls.py", source="", operation="call")
    cells = [cell("1.0.0", "leak"), cell("1.1.0", probe_file=edited)]
    assert sentences(cells) == [
        "demo 1.0.0 loses 38 B per call; no fix was measured. "
        "Not ruled out in 1.1.0: the probe was edited between these runs."
    ]
    assert status(cells, "1.0.0").move_to is None


def test_one_watch_never_fixes_another():
    watch = {"package": "python", "probe": "watch", "samples": Samples(outside=True)}
    cells = [cell("2026-01-01T10:00:00", "leak", **watch), cell("2026-01-01T11:00:00", **watch)]
    assert sentences(cells) == ["python 2026-01-01T10:00:00 loses 130 MiB per hour; no fix was measured."]
    assert status(cells, "2026-01-01T10:00:00").move_to is None


def test_a_change_of_python_at_either_end_of_a_leak_is_named():
    def on(*pythons):
        releases = zip(("1.0", "1.1", "1.2"), (Verdict.CLEAN, Verdict.LEAK, Verdict.CLEAN), pythons, strict=True)
        return sentences([cell(version, verdict, python=python) for version, verdict, python in releases])[0]

    assert on("3.7", "3.12", "3.12").endswith("Not in 1.0. Python changes where it starts, from 3.7 to 3.12.")
    assert on("3.7", "3.7", "3.12").endswith("Not in 1.0. Python changes at the fix, from 3.7 to 3.12.")
    assert "Python" not in on("3.12", "3.12", "3.12")


def test_the_move_is_to_the_best_release_and_not_to_the_nearest_fix():
    cells = [*history("Lccc"), *history("cLLc", probe="b"), *history("cLcc", probe="c")]
    assert status(cells, "1.0.0").advice == "Move to 1.3.0 to be rid of it."


def test_a_release_that_was_not_measured_for_a_leak_is_not_preferred_for_that():
    assert status([*history("Lccc"), *history("cL c", probe="b")], "1.0.0").move_to.release.version == "1.3.0"
    assert status([*history("Lccc"), *history("c Lc", probe="b")], "1.0.0").move_to.release.version == "1.3.0"


@pytest.mark.parametrize("unproved", [history("cGc"), history("cLc", evidence="trend"), history("cLc", evidence=None)])
def test_unproved_growth_has_a_range_and_a_fix_but_is_not_called_a_leak(unproved):
    assert sentences(unproved) == [
        "demo 1.1.0 grows by 38 B per call; fixed in 1.2.0. That is not proved to be a leak. Not in 1.0.0."
    ]
    assert status(unproved, "1.1.0").headline == "demo 1.1.0 has 1 case of unproved growth (1 operation tried)."
    assert status(unproved, "1.1.0").move_to.release.version == "1.2.0"


def test_proof_on_one_release_is_not_lent_to_another():
    assert sentences(history("LGLc")) == [
        "demo 1.0.0 and 1.2.0 lose 38 B per call; fixed in 1.3.0. It grows in 1.1.0 too, without proof."
    ]
    assert status([*history("G L"), *history(" c", probe="b")], "1.1.0").label == "probably keeps growing"


def kept_by(*owners):
    findings = tuple(Finding(verdict=Verdict.LEAK, evidence="held", kept_by=owner) for owner in owners)
    return {"findings": findings, "evidence": "held", "holder": "app.SEEN"}


def test_growth_that_the_workload_keeps_on_every_release_blames_none():
    cells = history("L!L", **kept_by("workload"))
    assert Overview(cells).sentences == [
        "The workload calls keeps 38 B per call in app.SEEN of its own, with demo 1.0.0 and 1.2.0; "
        "nothing shows that the release matters."
    ]
    assert [status(cells, version).label for version in ("1.0.0", "1.1.0")] == ["no leak of its own", "no answer"]


def test_the_workloads_growth_hides_no_leak_of_the_release():
    assert "fixed in 1.1.0" in sentences([cell("1.0.0", "leak", **kept_by("workload")), cell("1.1.0")])[0]
    cells = [cell("1.0.0", "leak", **kept_by("workload")), cell("1.1.0", "leak", **kept_by("workload", None))]
    assert sentences(cells) == ["demo 1.1.0 loses 38 B per call; no fix was measured."]
    assert sentences(history("L", **kept_by("workload") | {"evidence": "lost"})) != []


def test_a_rate_by_time_is_given_by_the_hour():
    timed = cell(verdict="leak", rate=1024)
    timed.samples.by_time = True
    (leak,) = Overview([timed]).packages[0].leaks
    assert "3.4 GiB per hour" in leak.sentence
