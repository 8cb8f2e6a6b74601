# truth: bounded  rate: 0
"""A cache of 30,000 cyclic entries. Each is old by the time it is evicted, so only a full collection frees it."""

import collections


def setup(ctx):
    return collections.deque(maxlen=30000)


def step(entries):
    entry = [bytearray(512)]
    entry.append(entry)
    entries.append(entry)
