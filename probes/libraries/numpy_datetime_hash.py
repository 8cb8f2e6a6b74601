# /// script
# [tool.leakmatrix]
# operation = "datetime64 hashed"
# upstream = ["https://github.com/numpy/numpy/pull/29411"]
# devices = ["cpu"]
# applies-to = ["numpy"]
# ///
"""Hashes a datetime64, as a dict key or a set does."""

from typing import Any

import numpy as np


def setup(ctx: Any) -> Any:
    return np.datetime64("2020-01-01")


def step(day: Any) -> None:
    hash(day)
