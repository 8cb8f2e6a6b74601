import ctypes

import msgspec
import pytest
from leakmatrix.agent.profiling.heaptrack import newest_cxx_library
from leakmatrix.errors import LeakmatrixError
from leakmatrix.explain.blocks import block_bytes
from leakmatrix.explain.explainer import MOST_BYTES, within_limit
from leakmatrix.explain.recording import BlockChange, Frame, heap_changes
from leakmatrix.explain.sizing import lengths
from leakmatrix.explain.stacks import native_culprits
from leakmatrix.results.cell import Culprit, Explanation
from leakmatrix.samples import Samples, Trace

from tests.report.scripted import cell

RECORDING = """\
s b /a/libx.so.1
s 4 grow
i 1010 1
i 1020 1 2
t 2 0
t 1 1
a 10 2
+ 0
a 4000000000000000 1
+ 1
- 1
+ 0
+ 0
+ 0
- 0
+ 1
+ 0
"""


@pytest.mark.parametrize("size", [0, 16, 24, 25, 40, 41, 1000, 4096])
def test_block_sizes_are_those_of_the_real_allocator(size):
    libc = ctypes.CDLL(None)
    libc.malloc.restype = ctypes.c_void_p
    blocks = [ctypes.c_void_p(libc.malloc(size)) for _ in range(1000)]
    usable = min(map(libc.malloc_usable_size, blocks))  # a reused block can be larger
    for block in blocks:
        libc.free(block)
    assert block_bytes(size, "glibc") == usable + 8


def test_only_what_happens_between_the_marks_counts(tmp_path):
    (tmp_path / "maps").write_text("1000-2000 r--p 00000000 08:01 7 /a/libx.so.1.2\n")
    (tmp_path / "allocations").write_text(RECORDING)
    stack = (Frame("0x10", "libx.so.1"), Frame("grow", "libx.so.1"))
    assert heap_changes(tmp_path, "glibc") == [BlockChange(stack, 32, 2)]
    (tmp_path / "allocations").write_text(RECORDING.rpartition("+ 1")[0])
    with pytest.raises(LeakmatrixError, match="ends early"):
        heap_changes(tmp_path, "glibc")


def test_an_entry_starts_below_the_plumbing_and_follows_the_main_caller():
    top = (
        Frame("operator new(unsigned long)", "libstdc++.so.6"),
        Frame("void std::vector<int, std::allocator<int> >::_M_realloc_insert<int>(int&&)", "libx.so"),
        Frame("x::(anonymous namespace)::Pool<std::pair<int, int> >::operator()(int) const", "libx.so"),
    )
    interpreter = (Frame("_PyEval_EvalFrameDefault", "python3.8"), Frame("main", "python3.8"))
    changes = [
        BlockChange((*top, Frame("0x10", "libx.so"), Frame("0x20", "libx.so"), *interpreter), 32, 30),
        BlockChange((*top, Frame("seldom", "libx.so")), 32, 10),
        BlockChange(interpreter, 64, -5),
    ]
    (pool, python), libraries = native_culprits(changes, steps=10)
    assert pool.stack == ("x::Pool::operator() in libx.so", "0x10 0x20 in libx.so", "Python code")
    assert (pool.bytes_per_step, python.bytes_per_step) == (128, -32)
    assert {each.name: each.bytes_per_step for each in libraries} == {"libx.so": 128, "python": -32}


def test_a_large_explanation_loses_callers_and_no_entries():
    stacks = tuple(Culprit(name=f"f{n}", bytes_per_step=100 / n, stack=("x" * 150,) * 10) for n in range(1, 17))
    fitted = within_limit(Explanation(profiler="heaptrack", steps=(1, 2), bytes_per_step=1, stacks=stacks))
    assert len(msgspec.json.encode(fitted)) <= MOST_BYTES
    assert [each.name for each in fitted.stacks] == [each.name for each in stacks]
    assert len(fitted.stacks[0].stack) > len(fitted.stacks[-1].stack)


def test_both_runs_pass_a_plateau():
    samples = Samples(traces=[Trace(steps=[0, 10_000, 20_000], seconds=[0, 100, 200])], objects_in_heap=True)
    plain, filled = (lengths(cell("1", "leak", 5000, samples=samples, plateau_step=step)) for step in (None, 5000))
    assert plain.short < 5000 < filled.short
    assert 0 < plain.window == filled.window <= 200


def test_a_framework_keeps_a_libstdcxx_that_is_newer_than_heaptracks(tmp_path):
    for prefix, name in (("tool", "6.0.33"), ("framework", "6.0.34"), ("framework", "6.0.35-gdb.py")):
        (tmp_path / prefix / "lib").mkdir(parents=True, exist_ok=True)
        (tmp_path / prefix / f"lib/libstdc++.so.{name}").touch()
    chosen = newest_cxx_library([str(tmp_path / "tool"), str(tmp_path / "framework")])
    assert chosen == str(tmp_path / "framework/lib/libstdc++.so.6.0.34")
