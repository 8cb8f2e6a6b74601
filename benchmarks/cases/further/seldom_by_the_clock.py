# truth: leak  rate: 0
"""Keeps 1 MB whenever 6 s have passed, so a short run sees nothing."""

import time

kept, due = [], [time.time() + 6]


def step(state):
    if time.time() > due[0]:
        due[0] = time.time() + 6
        kept.append(bytearray(1_000_000))
