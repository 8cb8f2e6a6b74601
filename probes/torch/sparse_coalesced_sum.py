# /// script
# [tool.leakmatrix]
# operation = "sum of a coalesced sparse tensor"
# upstream = ["https://github.com/pytorch/pytorch/issues/52253"]
# applies-to = ["torch"]
# ///
"""Sums a sparse tensor that is already coalesced and needs a gradient."""

import torch

MYPY = False
if MYPY:
    from typing import Any


def setup(ctx):
    # type: (Any) -> Any
    return torch.arange(8, device=ctx.device).view(1, 8)


def step(indices):
    # type: (Any) -> None
    sparse = torch.sparse_coo_tensor(indices, torch.ones(8, device=indices.device), (16,)).coalesce()
    torch.sparse.sum(sparse.requires_grad_(True))
