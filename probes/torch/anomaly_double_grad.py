# /// script
# [tool.leakmatrix]
# operation = "differentiable gradient under anomaly detection"
# upstream = ["https://github.com/pytorch/pytorch/issues/51349"]
# applies-to = ["torch"]
# ///
"""Takes a differentiable gradient while anomaly detection is on."""

import torch

MYPY = False
if MYPY:
    from typing import Any


def setup(ctx):
    # type: (Any) -> Any
    torch.autograd.set_detect_anomaly(True)
    return torch.linspace(1.0, 2.0, 256, device=ctx.device)


def step(values):
    # type: (Any) -> None
    leaf = values.clone().requires_grad_(True)
    torch.autograd.grad(leaf.exp().sum(), [leaf], create_graph=True)
