# truth: retained  rate: 0
"""Builds 2,000 blocks of 64 KiB and then frees all but every fiftieth, which pin the holes."""


def setup(ctx):
    return []


def step(blocks):
    if len(blocks) < 2000:
        blocks.append(bytearray(b"x") * 65536)
    elif len(blocks) == 2000:
        blocks[:] = [block if index % 50 == 49 else None for index, block in enumerate(blocks)] + [None]
