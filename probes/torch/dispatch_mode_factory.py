# /// script
# [tool.leakmatrix]
# operation = "factory call under a dispatch mode"
# upstream = ["https://github.com/pytorch/pytorch/issues/122417"]
# applies-to = ["torch>=1.13"]
# ///
"""Calls a tensor factory under a dispatch mode."""

import torch
from torch.utils._python_dispatch import TorchDispatchMode

MYPY = False
if MYPY:
    from typing import Any


class Forwarder(TorchDispatchMode):
    def __torch_dispatch__(self, func, types, args=(), kwargs=None):
        # type: (Any, Any, Any, Any) -> Any
        return func(*args, **(kwargs or {}))


def setup(ctx):
    # type: (Any) -> Any
    return torch.device(ctx.device)


def step(device):
    # type: (Any) -> None
    with Forwarder():
        torch.zeros(2, device=device)
