import math

import pytest
from hypothesis import given
from hypothesis import strategies as st
from leakmatrix.analysis.ranges import leak_ranges
from leakmatrix.bisect import search
from leakmatrix.verdict.judgement import Judgement, Verdict

GAPS = {"u": Verdict.UNAVAILABLE, "e": Verdict.ERROR, "i": Verdict.INCONCLUSIVE}


def judgement(letter):
    """A dot is clean, a digit leaks at that rate, and a letter gives no answer."""
    if letter.isdigit():
        rate = int(letter)
        return Judgement(verdict=Verdict.LEAK, reason="", bytes_per_step=rate, interval=(rate * 0.98, rate * 1.02))
    return Judgement(verdict=GAPS.get(letter, Verdict.CLEAN), reason="")


def answers(known):
    return {place: search.Answer.of(each) for place, each in known.items()}


def explore(history, start=None, limit=24):
    known, starts = {}, [] if start is None else [start]
    while (place := search.next_place(len(history), answers(known), len(known), limit, starts)) is not None:
        assert place not in known
        known[place] = judgement(history[place])
    return known


def ends(known):
    ranges = leak_ranges((place, known[place].verdict) for place in sorted(known))
    return [(each.last_clean, each.first_bad, each.last_bad, each.first_fixed) for each in ranges]


@st.composite
def histories(draw, gaps=False):
    before, bad, after = draw(st.integers(0, 100)), draw(st.integers(1, 100)), draw(st.integers(0, 100))
    history = list("." * before + "5" * bad + "." * after)
    start = before + draw(st.integers(0, bad - 1))
    for place in draw(st.sets(st.integers(0, len(history) - 1), max_size=60 * gaps)) - {start}:
        history[place] = draw(st.sampled_from("uei"))
    return "".join(history), start


@given(histories(gaps=True))
def test_it_finds_what_testing_every_release_would(case):
    history, start = case
    assert ends(explore(history, start)) == ends(dict(enumerate(map(judgement, history))))


@given(histories())
def test_each_boundary_costs_a_logarithm(case):
    history, start = case
    known = explore(history, start)
    if boundaries := len(list(search.changes(answers(known)))):
        assert len(known) <= boundaries * (math.ceil(math.log2(len(history))) + 3)


def test_two_clean_ends_prove_nothing():
    assert ends(explore("." * 20 + "555" + "." * 17)) == [(19, 20, 22, 23)]


def test_two_leaking_ends_prove_nothing_either():
    assert ends(explore("5555..5555")) == [(None, 0, 3, 4), (5, 6, 9, None)]


@pytest.mark.parametrize("start", [None, 5, 6, 7, 8])
def test_a_leak_in_the_oldest_release_does_not_hide_where_a_later_one_came(start):
    assert ends(explore("5....5555...", start)) == [(None, 0, 0, 1), (4, 5, 8, 9)]  # multidict 4.5.0 to 4.7.6


def test_the_blind_search_stops_at_its_limit_having_spread_evenly():
    tested = sorted(explore("." * 129, limit=9))
    assert tested == list(range(0, 129, 16))


def test_it_gives_up_early_when_nothing_answers():
    assert len(explore("e" * 100)) == search.HOPELESS


def test_a_partial_fix_is_a_boundary():
    assert list(search.changes(answers(explore("99" + "5" * 40 + ".")))) == [(1, 2), (41, 42)]
