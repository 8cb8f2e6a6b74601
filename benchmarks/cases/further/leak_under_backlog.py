# truth: leak  rate: 2048
"""Queues 8 KiB per step, and keeps 2 KiB of each job for good."""

kept = []


def setup(ctx):
    return []


def step(queue):
    queue.append(bytearray(8192))


def sync(queue):
    while queue:
        kept.append(bytes(queue.pop()[:2048]))
