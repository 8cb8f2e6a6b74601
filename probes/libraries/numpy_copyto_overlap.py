# /// script
# [tool.leakmatrix]
# operation = "overlapping copyto with where=False"
# upstream = ["https://github.com/numpy/numpy/commit/d2b77dba71"]
# devices = ["cpu"]
# applies-to = ["numpy"]
# ///
"""Copies a matrix onto itself upside down, with a mask of plain False."""

from typing import Any

import numpy as np


def setup(ctx: Any) -> Any:
    return np.ones((4, 4))


def step(matrix: Any) -> None:
    np.copyto(matrix, matrix[::-1], where=False)
