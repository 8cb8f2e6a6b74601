# /// script
# [tool.leakmatrix]
# operation = "convolution on a new length"
# upstream = ["https://github.com/pytorch/pytorch/issues/98688", "https://github.com/pytorch/pytorch/issues/27971"]
# applies-to = ["torch"]
# ///
"""Runs a convolution on a new input length each time, which fills oneDNN's caches."""

import itertools

import torch

MYPY = False
if MYPY:
    from typing import Any


def setup(ctx):
    # type: (Any) -> Any
    lengths = (64 + calls * 1237 % 4001 for calls in itertools.count(1))
    return torch.nn.Conv1d(8, 8, 5).to(ctx.device), lengths, torch.device(ctx.device)


def step(state):
    # type: (Any) -> None
    convolution, lengths, device = state
    with torch.no_grad():
        convolution(torch.ones(2, 8, next(lengths), device=device))
