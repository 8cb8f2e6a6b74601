# truth: leak  rate: 80
"""Loses 64 B per step while a cache of 30,000 entries of 2 KiB fills."""

import ctypes
import functools
import itertools

malloc, keys = ctypes.CDLL(None).malloc, itertools.count()
load = functools.lru_cache(maxsize=30000)(lambda key: bytearray(2048))


def step(state):
    load(next(keys))
    malloc(64)
