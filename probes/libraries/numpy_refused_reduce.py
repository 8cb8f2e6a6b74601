# /// script
# [tool.leakmatrix]
# operation = "reduction that an override refuses"
# upstream = ["https://github.com/numpy/numpy/pull/31731"]
# devices = ["cpu"]
# applies-to = ["numpy"]
# ///
"""Sums an object whose __array_ufunc__ declines, and catches the error."""

import contextlib
from typing import Any

import numpy as np


class Lazy:
    def __array_ufunc__(self, *arguments: Any, **options: Any) -> Any:
        return NotImplemented


def step(state: Any) -> None:
    with contextlib.suppress(TypeError):
        np.maximum.reduce(Lazy())
