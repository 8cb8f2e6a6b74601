# truth: leak  rate: 1
"""Clean for 5,000 steps, then opens a descriptor per step (rate is in descriptors)."""

import itertools
import os


def setup(ctx):
    return itertools.count()


def step(steps):
    if next(steps) >= 5000:
        os.open(os.devnull, os.O_RDONLY)
