"""A jemalloc beside glibc's heap, as a library brings one."""

import pytest

HEAP = "void *__libc_malloc(size_t); blocks[0] = __libc_malloc(8)"
EACH_ROUND = 2000


@pytest.fixture
def losses(compiled, stepped, library_path):
    def after_three_rounds(step):
        program = compiled(HEAP, f"for (int i = 0; i < {EACH_ROUND}; i++) {{ {step}; }}")
        return stepped(program, LD_PRELOAD=str(library_path("libjemalloc.so.2"))).losses()

    return after_three_rounds


@pytest.mark.parametrize("size", [8, 48, 224, 1024, 14336])
def test_lost_blocks_are_found_in_each_kind_of_slab(losses, size):
    found = losses(f"*(volatile char *)malloc({size}) = 1")
    assert (found.heap.lost, found.bundled.alike) == (0, pytest.approx(3 * EACH_ROUND * size, rel=0.05))


@pytest.mark.parametrize(
    "step",
    [
        pytest.param("blocks[++n] = malloc(i + 1)", id="kept"),
        pytest.param("blocks[++n] = (char *)malloc(96) + 80", id="kept by its middle"),
        pytest.param("void **link = malloc(32); *link = blocks[1]; blocks[1] = link", id="in a chain"),
        pytest.param("void **large = malloc(50000); *large = malloc(32); blocks[++n] = large", id="in a large block"),
        pytest.param("n++; free(blocks[1 + i * 7 % 900]); blocks[1 + i * 7 % 900] = malloc(n)", id="replaced"),
    ],
)
def test_blocks_that_are_reached_or_freed_are_not_lost(losses, step):
    assert losses(step).blocks == 0
