# /// script
# [tool.leakmatrix]
# operation = "NDArray of one element"
# upstream = ["https://github.com/apache/mxnet/issues/14358"]
# applies-to = ["mxnet-mkl", "mxnet"]
# ///
"""Creates and drops an NDArray with one element: the control for empty_ndarray."""

import mxnet as mx

MYPY = False
if MYPY:
    from typing import Any


def setup(ctx):
    # type: (Any) -> Any
    return {"cpu": mx.cpu, "cuda": mx.gpu}[ctx.device]()


def step(device):
    # type: (Any) -> None
    mx.nd.array([1.0], ctx=device)
    mx.nd.waitall()
