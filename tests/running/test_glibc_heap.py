import subprocess
from collections import Counter
from contextlib import closing

import pytest
from leakmatrix.agent.scan.glibc_heap import Heap
from leakmatrix.agent.scan.process_memory import ProcessMemory

KEPT, CHUNK_BYTES = 10_000, 48
FREES_EVERY_OTHER_BLOCK = f"""
#include <stdlib.h>
#include <unistd.h>
static void *volatile blocks[2 * {KEPT}];
int main(void) {{
    char byte;
    for (int i = 0; i < 2 * {KEPT}; i++) blocks[i] = malloc({CHUNK_BYTES} - 8);
    for (int i = 0; i < {KEPT}; i++) free(blocks[2 * (i * 7919 % {KEPT})]);
    return write(1, "!", 1) + read(0, &byte, 1);
}}
"""


@pytest.mark.parametrize("layout", ["-no-pie", "-pie"])
def test_small_freed_blocks_are_not_in_use_wherever_the_heap_lies(tmp_path, layout):
    program = tmp_path / "program"
    subprocess.run(["gcc", layout, "-xc", "-", "-o", program], input=FREES_EVERY_OTHER_BLOCK, text=True, check=True)
    variables = {"GLIBC_TUNABLES": "glibc.malloc.tcache_count=0"}
    with subprocess.Popen([program], stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=variables) as process:
        assert process.stdout.read(1) == b"!"
        with closing(ProcessMemory(process.pid)) as memory:
            assert Counter(Heap(memory).used.values())[CHUNK_BYTES] == KEPT
