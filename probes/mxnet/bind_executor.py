# /// script
# [tool.leakmatrix]
# operation = "executor bound"
# upstream = ["https://github.com/apache/mxnet/issues/17781", "https://github.com/apache/mxnet/issues/19214"]
# applies-to = ["mxnet-mkl", "mxnet"]
# ///
"""Binds and drops an executor, which the MKL-DNN subgraph pass rebuilds."""

import mxnet as mx

MYPY = False
if MYPY:
    from typing import Any


def setup(ctx):
    # type: (Any) -> Any
    device = {"cpu": mx.cpu, "cuda": mx.gpu}[ctx.device]()
    net = mx.sym.Convolution(mx.sym.var("x"), kernel=(3, 3), num_filter=8)
    return mx.sym.Activation(net, act_type="relu"), device


def step(state):
    # type: (Any) -> None
    net, device = state
    net.simple_bind(device, grad_req="null", x=(1, 8, 8, 8))
    mx.nd.waitall()
