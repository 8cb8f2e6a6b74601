# truth: bounded  rate: 0
"""Loses 1 KiB in each of its first 700 steps, and nothing after them."""

import ctypes
import itertools

malloc, steps = ctypes.CDLL(None).malloc, itertools.count()


def step(state):
    if next(steps) < 700:
        malloc(1024)
