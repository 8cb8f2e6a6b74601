# truth: leak  rate: 1
"""Starts a process per step and never waits for it (rate is in processes)."""

import os


def step(state):
    os.posix_spawnp("true", ["true"], os.environ)
