# truth: leak  rate: 64
"""A deque of up to ten million entries, and 64 B lost per step where no object accounts for it."""

import collections
import mmap

recent = collections.deque(maxlen=10_000_000)
arena = mmap.mmap(-1, 4 << 30, flags=mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS)


def step(state):
    recent.append(bytearray(400))
    arena.write(b"x" * 64)
