# /// script
# [tool.leakmatrix]
# operation = "convolution on a new shape"
# upstream = ["https://github.com/apache/mxnet/issues/12746", "https://github.com/apache/mxnet/issues/13324"]
# applies-to = ["mxnet-mkl", "mxnet"]
# ///
"""Runs a convolution on a new input shape each time, for 4,096 shapes."""

import itertools

import mxnet as mx

MYPY = False
if MYPY:
    from typing import Any


def setup(ctx):
    # type: (Any) -> Any
    device = {"cpu": mx.cpu, "cuda": mx.gpu}[ctx.device]()
    # Largest first, so that no buffer has to grow.
    shapes = ((71 - i % 64, 71 - i // 64 % 64) for i in itertools.count())
    return device, mx.nd.ones((8, 8, 3, 3), ctx=device), shapes


def step(state):
    # type: (Any) -> None
    device, weight, shapes = state
    image = mx.nd.ones((1, 8) + next(shapes), ctx=device)
    mx.nd.Convolution(image, weight, kernel=(3, 3), num_filter=8, no_bias=True)
    mx.nd.waitall()
