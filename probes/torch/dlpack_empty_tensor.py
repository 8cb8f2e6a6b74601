# /// script
# [tool.leakmatrix]
# operation = "empty tensor sent through DLPack"
# upstream = ["https://github.com/pytorch/pytorch/issues/117273"]
# applies-to = ["torch"]
# ///
"""Sends a tensor with no elements through DLPack and back."""

import torch
from torch.utils import dlpack

MYPY = False
if MYPY:
    from typing import Any


def setup(ctx):
    # type: (Any) -> Any
    return torch.device(ctx.device)


def step(device):
    # type: (Any) -> None
    dlpack.from_dlpack(dlpack.to_dlpack(torch.zeros(0, device=device)))
