# /// script
# [tool.leakmatrix]
# operation = "training step"
# upstream = ["https://github.com/pytorch/pytorch/issues/1509"]
# applies-to = ["torch"]
# ///
"""Takes a correct training step: the control for accumulated_loss."""

import torch

MYPY = False
if MYPY:
    from typing import Any


def setup(ctx):
    # type: (Any) -> Any
    net = torch.nn.Linear(16, 1).to(ctx.device)
    return net, torch.optim.SGD(net.parameters(), lr=0.001), torch.ones(4, 16, device=ctx.device)


def step(state):
    # type: (Any) -> None
    net, optimizer, batch = state
    optimizer.zero_grad()
    net(batch).pow(2).mean().backward()
    optimizer.step()
