# truth: leak  rate: 152
"""A registry that `lru_cache` keeps as a singleton. The cache has a limit, and the registry has none."""

import functools


@functools.lru_cache(maxsize=8)
def registry():
    return []


def step(state):
    registry().append(bytes(100))
