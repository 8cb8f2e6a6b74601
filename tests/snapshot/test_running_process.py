"""A process that goes on changing while it is read."""

import sys
from contextlib import closing
from pathlib import Path

import psutil
from leakmatrix.snapshot.graph import read_graph
from leakmatrix.snapshot.memory import ProcMemory

RESTLESS = Path(__file__).with_name("programs") / "restless.py"
FORKS = """
import mmap, os
table = [bytes(4000) for _ in range(10_000)]
reserved = mmap.mmap(-1, 1 << 30)
if os.fork():
    os.wait()
while os.read(0, 1):
    os.write(1, b".")
"""


def test_blocks_that_are_newer_than_the_snapshot_make_nothing_lost(stepped):
    program = stepped(sys.executable, RESTLESS)
    changes = program.changes(rounds=6)
    # The list is replaced every 2 ms, so one snapshot may miss it. No snapshot may call anything lost.
    for second in range(6, 20):
        assert [each for each in changes if each.kind == "lost" and each.bytes[-1] - each.bytes[0] > 8000] == []
        if "restless.rebuilt" in {each.holder for each in changes}:
            break
        program.step()
        changes = program.observer.look(program.memory, second)
    assert "restless.rebuilt" in {each.holder for each in changes}


def test_reading_a_forked_worker_costs_it_no_memory(stepped, stack):
    program = stepped(sys.executable, "-c", FORKS)
    [worker] = psutil.Process(program.process.pid).children()
    stack.callback(worker.kill)
    before = worker.memory_full_info()
    with closing(ProcMemory(worker.pid)) as memory:
        assert read_graph(memory).are_blocks().sum() > 10_000
    after = worker.memory_full_info()
    assert max(after.uss - before.uss, after.rss - before.rss) < 1 << 20
