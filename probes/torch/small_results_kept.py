# /// script
# [tool.leakmatrix]
# operation = "small result kept"
# upstream = ["https://github.com/pytorch/pytorch/issues/49394", "https://github.com/pytorch/pytorch/issues/41486"]
# applies-to = ["torch"]
# ///
"""Keeps the last 2,000 tiny results, which pin the holes left by large temporaries."""

import collections

import torch

MYPY = False
if MYPY:
    from typing import Any


def setup(ctx):
    # type: (Any) -> Any
    return collections.deque(maxlen=2000), torch.device(ctx.device)


def step(state):
    # type: (Any) -> None
    kept, device = state
    scratch = torch.ones(65536, device=device)
    kept.append(scratch[:16].clone())
