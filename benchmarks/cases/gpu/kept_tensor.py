# truth: leak  rate: 512
"""Keeps a 512 B tensor per step."""

import torch


def setup(ctx):
    return ctx.device, []


def step(state):
    device, kept = state
    kept.append(torch.zeros(128, device=device))
