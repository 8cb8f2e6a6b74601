# /// script
# [tool.leakmatrix]
# operation = "in-place Function on a view"
# upstream = ["https://github.com/pytorch/pytorch/issues/160317"]
# applies-to = ["torch"]
# ///
"""Applies an in-place custom Function to a view, and saves the tensor that it changed."""

import torch

MYPY = False
if MYPY:
    from typing import Any


class ExpInPlace(torch.autograd.Function):
    @staticmethod
    def forward(ctx, value):
        # type: (Any, Any) -> Any
        ctx.mark_dirty(value.exp_())
        ctx.save_for_backward(value)
        return value

    @staticmethod
    def backward(ctx, grad):
        # type: (Any, Any) -> Any
        return grad * ctx.saved_tensors[0]


def setup(ctx):
    # type: (Any) -> Any
    return torch.zeros(2, 128, requires_grad=True, device=ctx.device)


def step(values):
    # type: (Any) -> None
    ExpInPlace.apply(values.clone()[1])
