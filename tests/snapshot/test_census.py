"""Two counts of a real process's objects, and who gained what between them."""

import json
import sys
from pathlib import Path

import pytest
from leakmatrix.snapshot.census import gains
from leakmatrix.snapshot.counting import count_objects
from leakmatrix.snapshot.layouts import LAYOUTS

PROGRAM = Path(__file__).with_name("programs") / "growing.py"
A_ROUND = pytest.approx(100 * 1150, rel=0.06)


@pytest.fixture
def grown(stepped, tmp_path):
    def compare(shape, python=sys.executable):
        variables = {"PYTHONMALLOC": "malloc", "GLIBC_TUNABLES": "glibc.malloc.tcache_count=0"}
        program = stepped(python, PROGRAM, shape, tmp_path / "ids", **variables)
        ids = json.loads((tmp_path / "ids").read_text())
        before = count_objects(program.memory, [ids["roots"]], [])
        program.step()
        return gains(before, count_objects(program.memory, [ids["roots"]], []), 1000), ids

    return compare


@pytest.mark.parametrize("version", ["3.6", "3.7", *LAYOUTS])
@pytest.mark.parametrize("shape", ["through_a_deque", "through_a_list"])
def test_what_has_left_a_container_is_no_longer_its(grown, interpreter, version, shape):
    found, ids = grown(shape, interpreter(version))
    assert [(each.address, each.bytes) for each in found if each.bytes > 5000] == [(ids["kept"], A_ROUND)]


def test_each_of_many_small_lists_is_a_holder(grown):
    found, _ = grown("in_many_lists")
    assert (len(found), sum(each.bytes for each in found)) == (100, A_ROUND)


@pytest.mark.parametrize("shape", ["chain_with_an_old_link", "chain_with_an_old_head"])
def test_a_chain_belongs_to_what_holds_its_head_even_if_an_old_object_is_in_it(grown, shape):
    found, ids = grown(shape)
    assert [(each.address, each.bytes) for each in found if each.bytes > 5000] == [(ids["state"], A_ROUND)]
    assert found[0].successor


def test_a_stale_pointer_behind_an_object_does_not_take_a_chain(grown):
    found, ids = grown("chain_with_a_stale_pointer")
    assert [(each.address, each.bytes) for each in found if each.bytes > 5000] == [(ids["state"], A_ROUND)]


def test_classes_that_numpy_allocates_itself_leave_every_object_under_one_root(stepped):
    program = stepped(sys.executable, PROGRAM.with_name("numpy_types.py"), PYTHONMALLOC="malloc")
    census = count_objects(program.memory, [], [])
    assert census.totals()[1:][census.parents[1:] == 0].sum() == census.sizes.sum() > 100_000
