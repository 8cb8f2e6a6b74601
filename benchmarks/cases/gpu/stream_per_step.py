# truth: bounded  rate: 0
"""Works on a new stream in each step. torch hands streams out from a fixed pool."""

import torch


def setup(ctx):
    return torch.ones(256, 256, device=ctx.device)


def step(matrix):
    with torch.cuda.stream(torch.cuda.Stream()):
        matrix @ matrix
