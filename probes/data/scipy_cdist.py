# /// script
# [tool.leakmatrix]
# operation = "distance matrix"
# upstream = ["https://github.com/scipy/scipy/pull/14384"]
# devices = ["cpu"]
# applies-to = ["scipy"]
# ///
"""Takes the distances between two new sets of vectors."""

from typing import Any

import numpy as np
from scipy.spatial.distance import cdist


def step(state: Any) -> None:
    cdist(np.ones((2, 8)), np.zeros((3, 8)))
