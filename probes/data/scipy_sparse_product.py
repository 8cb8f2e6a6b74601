# /// script
# [tool.leakmatrix]
# operation = "sparse product"
# devices = ["cpu"]
# applies-to = ["scipy"]
# ///
"""Builds a sparse row of counts, and multiplies it by a dense matrix."""

from typing import Any

import numpy as np
from scipy import sparse


def setup(ctx: Any) -> Any:
    return np.ones((50, 4))


def step(weights: Any) -> None:
    sparse.csr_matrix(([1.0, 2.0], [3, 17], [0, 2]), shape=(1, 50)).dot(weights)
