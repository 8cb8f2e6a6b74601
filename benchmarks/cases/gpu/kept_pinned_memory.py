# truth: leak  rate: 65536
"""Keeps 64 KiB of pinned host memory per step."""

import torch


def setup(ctx):
    torch.zeros(1, device=ctx.device)  # makes the context
    return []


def step(kept):
    kept.append(torch.zeros(16384, pin_memory=True))
