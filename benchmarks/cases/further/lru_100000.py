# truth: bounded  rate: 0
"""An LRU cache of 256 B entries that is full after 100,000 steps."""

import functools
import itertools


def setup(ctx):
    return functools.lru_cache(maxsize=100000)(lambda key: bytearray(256)), itertools.count()


def step(state):
    state[0](next(state[1]))
