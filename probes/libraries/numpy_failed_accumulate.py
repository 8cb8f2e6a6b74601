# /// script
# [tool.leakmatrix]
# operation = "accumulate into the wrong type"
# upstream = ["https://github.com/numpy/numpy/pull/31699"]
# devices = ["cpu"]
# applies-to = ["numpy>=1.15"]
# ///
"""Accumulates floats into a new array of dates, and catches the error."""

import contextlib
from typing import Any

import numpy as np


def step(state: Any) -> None:
    with contextlib.suppress(TypeError, ValueError):  # old releases raise ValueError
        np.multiply.accumulate(np.ones(4), out=np.zeros(4, "datetime64[s]"))
