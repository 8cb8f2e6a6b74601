# /// script
# [tool.leakmatrix]
# operation = "VGG-11 forward pass"
# upstream = ["https://github.com/pytorch/pytorch/issues/28055"]
# complaint = "G"
# applies-to = ["torch"]
# ///
"""Runs VGG-11 on one image."""

import torch
from torch import nn

MYPY = False
if MYPY:
    from typing import Any


def setup(ctx):
    # type: (Any) -> Any
    layers, width = [], 3
    for stage in ([64], [128], [256, 256], [512, 512], [512, 512]):
        for out in stage:
            layers += [nn.Conv2d(width, out, 3, padding=1), nn.ReLU(True)]
            width = out
        layers.append(nn.MaxPool2d(2))
    layers += [nn.AdaptiveAvgPool2d(7), nn.Flatten()]
    for size in (512 * 7 * 7, 4096):
        layers += [nn.Linear(size, 4096), nn.ReLU(True), nn.Dropout()]
    layers.append(nn.Linear(4096, 1000))
    return nn.Sequential(*layers).eval().to(ctx.device), torch.rand(1, 3, 224, 224, device=ctx.device)


def step(state):
    # type: (Any) -> None
    net, image = state
    with torch.no_grad():
        net(image)
