"""glibc's heaps, in real processes. To try other releases too, list their library folders in $OTHER_GLIBCS."""

import os
import sys
from pathlib import Path

import numpy as np
import pytest
from leakmatrix.snapshot.graph import read_graph
from leakmatrix.snapshot.losses import LossScanner
from leakmatrix.snapshot.memory import Unreadable
from leakmatrix.snapshot.unreached import count_sizes

HEAPS = Path(__file__).with_name("programs") / "heaps.py"
SMALL_BYTES, MAPPED_BYTES = 100 * (2016 + 3008), 40 << 20  # lost in a round
KEPT, CHUNK_BYTES = 10_000, 48
FREES_EVERY_OTHER_BLOCK = f"""
    for (int i = 0; i < 2 * {KEPT}; i++) blocks[i] = malloc({CHUNK_BYTES} - 8);
    for (int i = 0; i < {KEPT}; i++) free(blocks[2 * (i * 7919 % {KEPT})]);
"""


def assert_heaps_are_read(program):
    found = program.losses()
    # Stale pointers hide some, such as the newest of the mapped ones.
    mapped, small = divmod(found.heap.alike, MAPPED_BYTES)
    assert mapped in (2, 3)
    assert small == pytest.approx(3 * SMALL_BYTES, rel=0.05)
    assert 300 < found.blocks < 650


@pytest.mark.parametrize("layout", ["-no-pie", "-pie"])
def test_small_freed_blocks_are_not_in_use_wherever_the_heap_lies(compiled, stepped, layout):
    program = stepped(compiled(FREES_EVERY_OTHER_BLOCK, "", layout), GLIBC_TUNABLES="glibc.malloc.tcache_count=0")
    graph = read_graph(program.memory)
    assert count_sizes(graph, np.flatnonzero(graph.are_blocks()))[CHUNK_BYTES] == KEPT


def test_a_heap_is_read_under_a_profiler_that_keeps_frames(compiled, stepped):
    program, frames = stepped(compiled(FREES_EVERY_OTHER_BLOCK), GLIBC_TUNABLES="glibc.malloc.tcache_count=0"), []
    sys.setprofile(lambda frame, event, argument: frames.append(frame))
    try:
        graph = read_graph(program.memory)
    finally:
        sys.setprofile(None)
    assert count_sizes(graph, np.flatnonzero(graph.are_blocks()))[CHUNK_BYTES] == KEPT


@pytest.mark.parametrize("layout", ["-no-pie", "-pie"])
def test_blocks_in_a_threads_cache_are_not_lost(compiled, stepped, layout):
    step = "n += 64; for (int i = 0; i < 7; i++) blocks[i] = malloc(n); for (int i = 0; i < 7; i++) free(blocks[i]), blocks[i] = 0"  # noqa: E501
    assert stepped(compiled("", step, layout)).losses().blocks == 0


@pytest.mark.parametrize("version", ["2.7", "3.7", "3.14"])
def test_lost_blocks_are_found_in_every_heap(interpreter, stepped, version):
    assert_heaps_are_read(stepped(interpreter(version), HEAPS, PYTHONMALLOC="malloc"))


def under(libraries, python):
    return next(Path(libraries).glob("ld-linux*")), "--library-path", libraries, python.resolve(), HEAPS


@pytest.mark.slow
@pytest.mark.parametrize("release", ["2.28", "2.39"])
def test_other_releases_are_read(interpreter, stepped, release):
    python = interpreter("3.12", f"sysroot_linux-64={release}")
    assert_heaps_are_read(stepped(*under(next(python.parents[1].glob("*/sysroot/lib64")), python)))


if others := os.environ.get("OTHER_GLIBCS"):

    @pytest.mark.parametrize("libraries", others.split(os.pathsep))
    def test_a_release_that_conda_forge_lacks_is_read(interpreter, stepped, libraries):
        assert_heaps_are_read(stepped(*under(libraries, interpreter("3.12"))))


def test_a_heap_of_another_layout_is_said_to_be_unknown(compiled, stepped):
    start = "blocks[0] = malloc(100); long *own = sbrk(1 << 20); for (int i = 0; i < 1 << 17; i++) own[i] = -i"
    with pytest.raises(Unreadable, match="not laid out as that of glibc"):
        LossScanner().scan(stepped(compiled(start)).memory)


@pytest.mark.parametrize(
    "step",
    [
        'n += sprintf((char *) blocks + n, "%p ", malloc(5000))',
        "*(void **) ((char *) blocks + 9 * n++ + 1) = malloc(5000)",
        "blocks[n++] = (char *) malloc(5000) + 777",
        "blocks[n++] = (char *) malloc(5000) + (5L << 56)",
    ],
    ids=["as text", "packed", "into its middle", "tagged"],
)
def test_an_address_that_is_kept_in_disguise_is_no_loss(compiled, stepped, step):
    assert stepped(compiled("", f"for (int i = 0; i < 50; i++) {step}")).losses().blocks == 0
