# truth: bounded  rate: 0
"""A matrix product over 500 shapes, which fill the caching allocator."""

import itertools

import torch


def setup(ctx):
    return torch.ones(256, 256, device=ctx.device), itertools.cycle(range(16, 8016, 16))


def step(state):
    weight, rows = state
    weight.new_ones(next(rows), 256) @ weight
