# /// script
# [tool.leakmatrix]
# operation = "empty NDArray"
# upstream = ["https://github.com/apache/mxnet/issues/14358"]
# applies-to = ["mxnet-mkl", "mxnet"]
# ///
"""Creates and drops an NDArray with no elements."""

import mxnet as mx

MYPY = False
if MYPY:
    from typing import Any


def setup(ctx):
    # type: (Any) -> Any
    device = {"cpu": mx.cpu, "cuda": mx.gpu}[ctx.device]()
    mx.nd.ones(1, ctx=device).wait_to_read()  # an empty array allocates nothing, so it need not make a CUDA context
    return device


def step(device):
    # type: (Any) -> None
    mx.nd.array([], ctx=device)
    mx.nd.waitall()
