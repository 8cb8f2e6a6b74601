# /// script
# [tool.leakmatrix]
# operation = "backward pass through concat"
# devices = ["cpu"]
# applies-to = ["mxnet", "mxnet-mkl"]
# ///
"""Joins two arrays under autograd, and takes the gradient."""

import mxnet as mx

MYPY = False
if MYPY:
    from typing import Any


def setup(ctx):
    # type: (Any) -> Any
    halves = [mx.nd.ones((2, 2)), mx.nd.ones((2, 2))]
    for half in halves:
        half.attach_grad()
    return halves


def step(halves):
    # type: (Any) -> None
    with mx.autograd.record():
        whole = mx.nd.concat(*halves)
    whole.backward()
