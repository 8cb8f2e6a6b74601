# truth: leak  rate: 70
"""A dictionary gains a key per step, and its table grows by doubling."""


def setup(ctx):
    return {}


def step(seen):
    seen[len(seen)] = None
