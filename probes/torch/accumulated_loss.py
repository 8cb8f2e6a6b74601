# /// script
# [tool.leakmatrix]
# operation = "loss added to a total with its graph"
# upstream = ["https://github.com/pytorch/pytorch/issues/1509"]
# on-purpose = true
# applies-to = ["torch"]
# ///
"""Adds up losses that still carry their graphs: a mistake in the calling code, on any release."""

import torch

MYPY = False
if MYPY:
    from typing import Any


def setup(ctx):
    # type: (Any) -> Any
    return {"net": torch.nn.Linear(16, 1).to(ctx.device), "batch": torch.ones(4, 16, device=ctx.device), "total": 0}


def step(state):
    # type: (Any) -> None
    state["net"].zero_grad()
    loss = state["net"](state["batch"]).pow(2).mean()
    loss.backward()
    state["total"] = state["total"] + loss
