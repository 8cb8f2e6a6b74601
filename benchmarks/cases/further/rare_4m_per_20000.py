# truth: leak  rate: 209.7
"""Keeps 4 MiB on every 20,000th step."""

import itertools

kept = []


def setup(ctx):
    return itertools.count(1)


def step(steps):
    if next(steps) % 20000 == 0:
        kept.append(bytes(4 << 20))
