# /// script
# [tool.leakmatrix]
# operation = "choose among objects into out="
# upstream = ["https://github.com/numpy/numpy/issues/22683"]
# devices = ["cpu"]
# applies-to = ["numpy"]
# ///
"""Chooses among new objects, into an array that already holds some."""

from typing import Any

import numpy as np


def step(state: Any) -> None:
    np.choose([0], [[object()], [object()]], out=np.array([object()]))
