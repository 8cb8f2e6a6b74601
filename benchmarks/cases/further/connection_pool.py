# truth: bounded  rate: 0
"""Keeps the 300 most recent files open."""

import collections
import os


def setup(ctx):
    return collections.deque()


def step(pool):
    pool.append(os.open(os.devnull, os.O_RDONLY))
    if len(pool) > 300:
        os.close(pool.popleft())
