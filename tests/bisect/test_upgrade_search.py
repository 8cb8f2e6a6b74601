import math

import pytest
from hypothesis import given
from hypothesis import strategies as st
from leakmatrix.bisect.causes import Search
from leakmatrix.bisect.changes import Changes, Side, changes_between
from leakmatrix.environment.solving.metadata import Installed
from packaging.requirements import Requirement

NAMES = "abcdefghijkl"
names = st.sampled_from(NAMES)


def searched(changes, answer, suspect=""):
    tried = {frozenset(), changes.names}

    def leaks(mix):
        assert changes.with_needs([mix]) == mix, "it cannot be installed"
        tried.add(mix)
        return answer(mix)

    causes, undone = Search(changes, leaks, lambda mix: leaks(mix) is False, lambda name: name == suspect).run()
    return sorted(sorted(name for group in cause.groups for name in group) for cause in causes), undone, tried


@pytest.mark.parametrize("count", [1, 2, 3, 8, 15, 16, 33])
def test_one_culprit_takes_few_environments(count):
    changes = Changes(map(str, range(count)), ())
    for culprit in changes.names:
        for suspect, spare in ((culprit, 3), ("", 4)):
            causes, undone, tried = searched(changes, lambda mix, culprit=culprit: culprit in mix, suspect)
            assert (causes, undone) == ([[culprit]], {culprit})
            assert len(tried) <= math.ceil(math.log2(count)) + spare


@given(st.lists(names, unique=True, min_size=1, max_size=6), st.lists(st.integers(0, 2), min_size=6, max_size=6))
def test_independent_and_joint_causes_are_all_found(culprits, owners):
    truth = [sorted(name for name, owner in zip(culprits, owners, strict=False) if owner == each) for each in range(3)]
    truth = sorted(filter(None, truth))
    causes, undone, _ = searched(Changes(NAMES, ()), lambda mix: any(mix >= set(cause) for cause in truth))
    assert all(cause in truth for cause in causes) and len(undone) == len(truth)
    assert all(undone & set(cause) for cause in truth)


@given(st.lists(st.tuples(names, names), max_size=10), st.sets(names, min_size=1, max_size=2), st.tuples(names, names))
def test_a_fix_was_always_measured_even_where_some_mixes_break(needs, culprits, undeclared):
    def answer(mix):
        return None if undeclared[0] in mix and undeclared[1] not in mix else culprits <= mix

    changes = Changes(NAMES, needs)
    _, undone, tried = searched(changes, answer)
    if undone is not None:
        assert changes.names - undone in tried and answer(changes.names - undone) is False
    else:
        assert any(answer(mix) is None for mix in tried)


def side(python="3.10", **packages):
    return Side(
        python, {name: Installed(v, tuple(map(Requirement, needs))) for name, (v, *needs) in packages.items()}, {}
    )


def test_what_must_move_together_comes_from_the_packages_metadata():
    old = side(web=("1", "core==1", "gone", "docs>=1; extra == 'docs'"), core=("1",), gone=("1",), docs=("1",))
    new = side(web=("2", "core==2", "fresh", "docs>=2; extra == 'docs'"), core=("2",), fresh=("1",), docs=("2",))
    changes = changes_between(old, new, lambda *_: True)
    assert changes.with_needs([{"core"}]) == {"core", "web", "fresh"}
    assert changes.with_dependents([{"web"}]) == {"core", "web", "gone"}


def test_python_moves_with_the_wheels_and_backports_that_it_needs():
    needs = "backport; python_version < '3.11'"
    old, new = side(app=("1", needs), backport=("1",), fast=("1",)), side("3.12", app=("1", needs), fast=("2",))
    changes = changes_between(old, new, lambda name, version, python: (name, version) != ("fast", "1"))
    assert changes.groups(changes.names) == [{"fast"}, {"python"}, {"backport"}]
    assert changes.with_needs([{"backport"}]) == changes.names
