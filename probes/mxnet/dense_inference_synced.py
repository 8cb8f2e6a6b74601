# /// script
# [tool.leakmatrix]
# operation = "inference"
# upstream = ["https://github.com/apache/mxnet/issues/14211"]
# applies-to = ["mxnet-mkl", "mxnet"]
# ///
"""Runs a small dense network on a fresh 256 KiB input, and waits for the engine."""

import mxnet as mx

MYPY = False
if MYPY:
    from typing import Any


def setup(ctx):
    # type: (Any) -> Any
    device = {"cpu": mx.cpu, "cuda": mx.gpu}[ctx.device]()
    net = mx.gluon.nn.Sequential()
    for _ in range(3):
        net.add(mx.gluon.nn.Dense(256, in_units=256))
    net.initialize(ctx=device)
    return net, device


def step(state):
    # type: (Any) -> None
    net, device = state
    net(mx.nd.ones((256, 256), ctx=device))
    mx.nd.waitall()
