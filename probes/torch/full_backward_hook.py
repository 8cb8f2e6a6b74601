# /// script
# [tool.leakmatrix]
# operation = "differentiable gradient through a backward hook"
# upstream = ["https://github.com/pytorch/pytorch/issues/82528"]
# applies-to = ["torch>=1.8"]
# ///
"""Takes a differentiable gradient through a module that has a full backward hook."""

import torch

MYPY = False
if MYPY:
    from typing import Any


def setup(ctx):
    # type: (Any) -> Any
    layer = torch.nn.Linear(16, 16).to(ctx.device)
    layer.register_full_backward_hook(lambda module, grad_in, grad_out: None)
    return layer, torch.device(ctx.device)


def step(state):
    # type: (Any) -> None
    layer, device = state
    batch = torch.ones(4, 16, requires_grad=True, device=device)
    torch.autograd.grad(layer(batch).pow(2).sum(), [batch], create_graph=True)
