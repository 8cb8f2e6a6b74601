"""Each row of the table of layouts, against the real interpreter."""

import subprocess
import sys
from pathlib import Path

import pytest
from leakmatrix.snapshot.layouts import LAYOUTS, python_version

SHAPES = Path(__file__).with_name("programs") / "shapes.py"
ROUND = 100
# Each holder, with its type and its limit.
COLLECTIONS = {
    "shapes.Registry.FINISHED": ("list", 0),
    "shapes.plain.sessions": ("dict", 0),
    "shapes.exposed.sessions": ("dict", 0),
    "shapes.slotted.inner": ("collections.deque", 6000),
    "shapes.hook.<closure>.seen": ("set", 0),
    "shapes.remember.__defaults__[...]": ("list", 0),
    "shapes.load": ("functools._lru_cache_wrapper", 5000),
    "shapes.collector().gathered": ("list", 0),
    "shapes.main().history": ("list", 0),
    "shapes.JOBS.queue": ("collections.deque", 7000),
    "shapes.größe": ("list", 0),
    "shapes.BY_USER[...]": ("list", 0),
    "shapes.SETTINGS.<list>": ("list", 0),
}


def large(changes, kind):
    return [each for each in changes if each.kind == kind and each.bytes[-1] - each.bytes[0] > 50 * ROUND]


def assert_all_is_named(changes):
    held = {each.holder: each for each in large(changes, "held")}
    assert set(held) == {*COLLECTIONS, "shapes.TEXT", "shapes.CHAIN"}
    assert {path: (held[path].holder_type, held[path].limit) for path in COLLECTIONS} == COLLECTIONS
    for path in COLLECTIONS:
        assert held[path].counts == [3 * ROUND, 4 * ROUND, 5 * ROUND, 6 * ROUND]
        assert 3 * ROUND * 300 < held[path].bytes[-1] - held[path].bytes[0] < 3 * ROUND * 1500
    assert held["shapes.main().history"].types == ["Item"]
    assert "CANARY" not in repr(changes)


def assert_losses_are_found(changes):
    [lost], [garbage] = large(changes, "lost"), large(changes, "garbage")
    assert (lost.types, lost.block_size, garbage.types[0] in ("Loop", "dict")) == (["Request"], 1008, True)
    assert 3 * ROUND < lost.counts[-1] - lost.counts[0] <= 2.05 * 3 * ROUND  # stale pointers hide some


@pytest.mark.parametrize("version", LAYOUTS)
def test_every_kind_of_holder_is_named(interpreter, stepped, version):
    python = interpreter(version)
    # A first run compiles its imports. That leaves stale pointers, which can cut a chain off from its head.
    subprocess.run([python, SHAPES], input=b"", check=True)
    program = stepped(python, SHAPES)
    changes = program.changes()
    assert (program.observer.python, program.observer.problems) == (version, [])
    assert_all_is_named(changes)
    assert_losses_are_found(changes)


def test_objects_are_found_without_pymalloc_too(stepped):
    changes = stepped(sys.executable, SHAPES, PYTHONMALLOC="malloc").changes()
    assert_all_is_named(changes)
    assert_losses_are_found(changes)


def test_under_another_allocator_collections_are_named_and_the_gap_is_stated(stepped, library_path):
    program = stepped(sys.executable, SHAPES, LD_PRELOAD=str(library_path("libjemalloc.so.2")))
    changes = program.changes()
    assert program.observer.problems == ["it does not use glibc's allocator"]
    assert {"shapes.plain.sessions", "shapes.main().history"} <= {each.holder for each in changes}
    assert not large(changes, "lost")


def test_a_free_threaded_python_is_said_to_be_unknown_and_still_shows_lost_blocks(interpreter, stepped):
    program = stepped(interpreter("3.13t"), SHAPES)
    changes = program.changes()
    assert "Python 3.13t" in program.observer.problems[0]
    assert ([each.block_size for each in large(changes, "lost")], large(changes, "held")) == ([1008], [])


@pytest.mark.parametrize(
    ("files", "version"),
    [
        (["/usr/bin/python3.11", "/usr/lib/libc.so.6"], "3.11"),
        (["/usr/bin/uwsgi", "/usr/lib/libpython3.9.so.1.0"], "3.9"),
        (["/app/python", "/app/lib/_json.cpython-314t-x86_64-linux-gnu.so"], "3.14t"),
        (["/usr/bin/node", "/srv/python3.12/addon.node"], ""),
    ],
)
def test_the_version_is_read_from_the_files_that_are_mapped(files, version):
    assert python_version(files) == version
