# truth: backlog  rate: 0
"""Queues 8 KiB per step, which only the sync works off."""


def setup(ctx):
    return []


def step(queue):
    queue.append(bytearray(8192))


def sync(queue):
    queue.clear()
