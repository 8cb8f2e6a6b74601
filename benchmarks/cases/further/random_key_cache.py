# truth: bounded  rate: 0
"""A memo over 60,000 keys that come at random, so that its growth only fades."""

import random


def setup(ctx):
    return random.Random(3), {}


def step(state):
    rng, memo = state
    memo.setdefault(rng.randrange(60000), bytearray(512))
