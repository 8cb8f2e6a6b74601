# /// script
# [tool.leakmatrix]
# operation = "call of a compiled function"
# upstream = ["https://github.com/pytorch/pytorch/issues/174468", "https://github.com/pytorch/pytorch/issues/188127"]
# applies-to = ["torch>=2"]
# full = ["torch>=2", { target = "torch==2.9.1", python = "3.13" }]
# ///
"""Calls a function that is already compiled."""

import torch

MYPY = False
if MYPY:
    from typing import Any


def setup(ctx):
    # type: (Any) -> Any
    compiled = torch.compile(lambda value: value * 2, backend="aot_eager")
    value = torch.ones(8, device=ctx.device)
    compiled(value)
    return compiled, value


def step(state):
    # type: (Any) -> None
    compiled, value = state
    compiled(value)
