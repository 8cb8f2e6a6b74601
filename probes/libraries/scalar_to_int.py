# /// script
# requires-python = "==2.7.*"
# [tool.leakmatrix]
# operation = "scalar converted to int"
# upstream = ["https://github.com/numpy/numpy/issues/10485"]
# devices = ["cpu"]
# applies-to = ["numpy<1.17"]
# ///
"""Converts a NumPy scalar to int, on Python 2.7."""

import numpy as np

MYPY = False
if MYPY:
    from typing import Any


def step(state):
    # type: (Any) -> None
    int(np.int32(7))
