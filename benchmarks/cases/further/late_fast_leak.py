# truth: leak  rate: 1048576
"""Clean for 30,000 steps, then keeps an untouched 1 MiB per step."""

import itertools

kept = []


def setup(ctx):
    return itertools.count()


def step(steps):
    if next(steps) >= 30000:
        kept.append(bytes(1 << 20))
