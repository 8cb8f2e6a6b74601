# truth: bounded  rate: 0
"""An LRU cache of ten million entries, which no run can fill."""

import functools
import itertools

keys = itertools.count()


@functools.lru_cache(maxsize=10_000_000)
def load(key):
    return bytearray(200)


def step(state):
    load(next(keys))
