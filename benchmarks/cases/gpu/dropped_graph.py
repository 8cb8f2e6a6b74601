# truth: bounded  rate: 0
"""Captures a CUDA graph, replays it once and drops it."""

import torch


def setup(ctx):
    return torch.ones(1024, device=ctx.device)


def step(values):
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        values * 2
    graph.replay()
