# /// script
# [tool.leakmatrix]
# operation = "sum into a new out= array"
# upstream = ["https://github.com/numpy/numpy/pull/29358"]
# devices = ["cpu"]
# applies-to = ["numpy"]
# ///
"""Sums the rows of a matrix into a new array that is given as out."""

from typing import Any

import numpy as np


def setup(ctx: Any) -> Any:
    return np.ones((4, 4))


def step(matrix: Any) -> None:
    matrix.sum(axis=0, out=np.empty(4))
