# truth: leak  rate: 0
"""Keeps 1 MB whenever 2 s have passed, with no thread to give it away."""

import time

kept, due = [], [0.0]


def step(state):
    if time.time() > due[0]:
        due[0] = time.time() + 2
        kept.append(bytearray(1_000_000))
