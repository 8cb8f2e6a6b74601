import subprocess
import sys

from leakmatrix.agent.inside.census import Census
from leakmatrix.agent.inside.gauges import Gauges
from leakmatrix.agent.inside.holders import Holders


def test_a_chain_is_named_by_its_head_even_if_a_link_has_an_old_objects_address():
    old_link = [bytes(1000), None]
    state = [None, old_link]

    def lengthen(links):
        for _ in range(links):
            state[0] = [bytes(1000), state[0]]

    census = Census(Holders(Gauges()))
    lengthen(3000)
    census.take([("state", state)], [])
    lengthen(1000)
    old_link[1], state[:] = state[0], [old_link, None]
    del old_link
    lengthen(5)
    holders = [each for each in census.take([("state", state)], []) if each["path"].startswith("state")]
    assert [(each["path"], round(each["bytes"], -5)) for each in holders] == [("state[0]", 1_100_000)]


def test_a_chain_is_named_by_its_head_even_if_the_head_has_an_old_objects_address():
    state = [None, [[None, None]]]

    def lengthen(links):
        for _ in range(links):
            state[0] = [bytes(1000), state[0]]

    census = Census(Holders(Gauges()))
    lengthen(3000)
    census.take([("state", state)], [])
    lengthen(1000)
    state[1][0][1] = state[0]
    state[0] = state[1].pop()
    holders = [each for each in census.take([("state", state)], []) if each["path"].startswith("state")]
    assert [(each["path"], round(each["bytes"], -5)) for each in holders] == [("state[0]", 1_100_000)]


def test_a_collection_drops_the_names_in_pythons_attribute_cache():
    source = """if 1:
        import sys
        from leakmatrix.agent.inside.collector import Collector
        name = "field_%d" % len(sys.argv)
        getattr(sys.stdout, name, None)
        before = sys.getrefcount(name)
        Collector(int).collect(0, True)
        print(before - sys.getrefcount(name))
    """
    assert subprocess.check_output([sys.executable, "-c", source], text=True, timeout=60) == "1\n"
