# truth: leak  rate: 4096
"""Loses 4 KiB per step below the framework."""

import ctypes

import torch


def setup(ctx):
    torch.zeros(1, device=ctx.device)  # makes the context
    return ctypes.CDLL("libcuda.so.1")


def step(cuda):
    assert cuda.cuMemAlloc_v2(ctypes.byref(ctypes.c_ulonglong()), ctypes.c_size_t(4096)) == 0
