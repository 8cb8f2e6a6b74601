# /// script
# [tool.leakmatrix]
# operation = "dtype made from a subclass of void"
# upstream = ["https://github.com/numpy/numpy/pull/32542"]
# devices = ["cpu"]
# applies-to = ["numpy"]
# ///
"""Asks for the dtype of a record class. The class's own `dtype` attribute is never released."""

import numpy as np

MYPY = False
if MYPY:
    from typing import Any


class Point(np.void):
    pass


def step(_state):
    # type: (Any) -> None
    Point.dtype = np.dtype([("x", "f4"), ("y", "f4")])
    np.dtype(Point)
