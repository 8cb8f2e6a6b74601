# truth: leak  rate: 56
"""A deque of up to ten million entries, and a list beside it that has no limit."""

import collections

recent, kept = collections.deque(maxlen=10_000_000), []


def step(state):
    recent.append(bytearray(400))
    kept.append(bytes(8))
