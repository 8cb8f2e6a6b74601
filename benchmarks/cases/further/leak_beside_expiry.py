# truth: leak  rate: 56
"""Entries of 1 KB expire after 30 s, and a small record of each is kept."""

import collections
from time import monotonic

entries, kept = collections.deque(), []


def step(state):
    entries.append((monotonic(), bytes(1000)))
    kept.append(bytes(8))
    while entries[0][0] < monotonic() - 30:
        entries.popleft()
