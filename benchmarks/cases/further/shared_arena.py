# truth: leak  rate: 300
"""Fills one shared anonymous mapping, which is what `mmap.mmap(-1, size)` gives."""

import mmap


def setup(ctx):
    return mmap.mmap(-1, 4 << 30)


def step(arena):
    arena.write(b"x" * 300)
