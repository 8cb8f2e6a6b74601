# truth: bounded  rate: 0
"""Entries expire after 45 s, by `datetime.now` and one at a time."""

import collections
from datetime import datetime, timedelta

entries = collections.deque()


def step(state):
    entries.append((datetime.now() + timedelta(seconds=45), bytes(100)))
    if entries[0][0] < datetime.now():
        entries.popleft()
