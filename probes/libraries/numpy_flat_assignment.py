# /// script
# [tool.leakmatrix]
# operation = "assignment through .flat"
# upstream = ["https://github.com/numpy/numpy/issues/30508"]
# devices = ["cpu"]
# applies-to = ["numpy"]
# ///
"""Assigns to a slice of an array's flat iterator."""

from typing import Any

import numpy as np


def setup(ctx: Any) -> Any:
    return np.zeros((4, 4))


def step(matrix: Any) -> None:
    matrix.flat[::5] = 1.0
