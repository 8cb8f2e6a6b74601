# truth: leak  rate: 100
"""Buffers 4 KiB per step, flushes every 1,700 steps, and keeps 100 B per step."""

kept = []


def setup(ctx):
    return []


def step(buffer):
    kept.append(bytes(100))
    buffer.append(bytearray(4096))
    if len(buffer) == 1700:
        buffer.clear()
