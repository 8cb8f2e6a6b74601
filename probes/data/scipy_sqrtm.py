# /// script
# [tool.leakmatrix]
# operation = "matrix square root"
# upstream = ["https://github.com/scipy/scipy/pull/23563"]
# devices = ["cpu"]
# applies-to = ["scipy"]
# ///
"""Takes the square root of a small matrix, as the FID score does."""

from typing import Any

import numpy as np
from scipy.linalg import sqrtm


def setup(ctx: Any) -> Any:
    return np.eye(4) + 0.1


def step(covariance: Any) -> None:
    sqrtm(covariance)
