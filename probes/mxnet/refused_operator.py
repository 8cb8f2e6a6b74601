# /// script
# [tool.leakmatrix]
# operation = "operator call that is refused"
# devices = ["cpu"]
# applies-to = ["mxnet", "mxnet-mkl"]
# ///
"""Multiplies two matrices whose shapes do not fit, and catches the error."""

import mxnet as mx

MYPY = False
if MYPY:
    from typing import Any


def setup(ctx):
    # type: (Any) -> Any
    return mx.nd.ones((2, 3))


def step(matrix):
    # type: (Any) -> None
    try:
        mx.nd.dot(matrix, matrix)
    except mx.MXNetError:
        return
    raise AssertionError("the shapes were accepted")
