# /// script
# [tool.leakmatrix]
# operation = "call from a new thread"
# upstream = ["https://github.com/apache/mxnet/issues/19159"]
# applies-to = ["mxnet-mkl", "mxnet"]
# ///
"""Serves each call of a hybridized network from a new thread, as a threaded web server does."""

import threading

import mxnet as mx

MYPY = False
if MYPY:
    from typing import Any


def setup(ctx):
    # type: (Any) -> Any
    device = {"cpu": mx.cpu, "cuda": mx.gpu}[ctx.device]()
    net = mx.gluon.nn.Dense(8, in_units=8)
    net.initialize(ctx=device)
    net.hybridize()
    batch = mx.nd.ones((1, 8), ctx=device)
    net(batch).wait_to_read()
    return net, batch


def step(state):
    # type: (Any) -> None
    net, batch = state
    outputs = []
    worker = threading.Thread(target=lambda: outputs.append(net(batch).asnumpy()))
    worker.start()
    worker.join()
    if not outputs:
        raise RuntimeError("the call failed in its thread")
