# truth: deferred  rate: 0
"""Drops a small cycle per step, with automatic collection turned off."""

import gc


def setup(ctx):
    gc.disable()


def step(state):
    cycle = []
    cycle.append(cycle)
