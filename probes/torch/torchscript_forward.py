# /// script
# [tool.leakmatrix]
# operation = "TorchScript forward pass"
# upstream = ["https://github.com/pytorch/pytorch/issues/28055"]
# complaint = "G"
# applies-to = ["torch"]
# ///
"""Runs a loaded TorchScript model on one image."""

import io

import torch
from torch import nn

MYPY = False
if MYPY:
    from typing import Any


def setup(ctx):
    # type: (Any) -> Any
    layers = []
    for width, out in ((3, 32), (32, 64), (64, 128)):
        layers += [nn.Conv2d(width, out, 3, stride=2, padding=1), nn.BatchNorm2d(out), nn.ReLU()]
    layers += [nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(128, 10)]
    saved = io.BytesIO()
    # Scripted, since tracing would run the first forward pass before it can be measured.
    torch.jit.save(torch.jit.script(nn.Sequential(*layers).eval()), saved)
    saved.seek(0)
    return torch.jit.load(saved, map_location=ctx.device), torch.rand(1, 3, 224, 224, device=ctx.device)


def step(state):
    # type: (Any) -> None
    net, image = state
    with torch.no_grad():
        net(image)
