# truth: leak  rate: 64
"""An LRU cache of 30,000 entries of 2 KiB, and 64 B kept per step."""

import functools
import itertools

kept = []


def setup(ctx):
    return functools.lru_cache(maxsize=30000)(lambda key: bytearray(2048)), itertools.count()


def step(state):
    state[0](next(state[1]))
    kept.append(bytes(64))
