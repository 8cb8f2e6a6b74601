# /// script
# [tool.leakmatrix]
# operation = "non-negative least squares"
# upstream = ["https://github.com/scipy/scipy/pull/23563"]
# devices = ["cpu"]
# applies-to = ["scipy"]
# ///
"""Solves a small non-negative least-squares problem."""

from typing import Any

import numpy as np
from scipy.optimize import nnls


def step(state: Any) -> None:
    nnls(np.eye(4) + 0.1, np.ones(4))
