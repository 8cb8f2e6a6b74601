# /// script
# [tool.leakmatrix]
# operation = "Function that saves a view of its output"
# upstream = ["https://github.com/pytorch/pytorch/issues/94990"]
# applies-to = ["torch"]
# ///
"""Applies a custom Function that saves a view of one of its outputs."""

import torch

MYPY = False
if MYPY:
    from typing import Any


class KeepsSlice(torch.autograd.Function):
    @staticmethod
    def forward(ctx, value):
        # type: (Any, Any) -> Any
        whole = value * 2
        row = whole[0]
        ctx.save_for_backward(row.unsqueeze(0))
        return row, whole

    @staticmethod
    def backward(ctx, grad_row, grad_whole):
        # type: (Any, Any, Any) -> Any
        return grad_whole * 2


def setup(ctx):
    # type: (Any) -> Any
    return torch.ones(2, 128, requires_grad=True, device=ctx.device)


def step(values):
    # type: (Any) -> None
    KeepsSlice.apply(values)
