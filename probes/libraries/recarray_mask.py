# /// script
# [tool.leakmatrix]
# operation = "record array indexed by a mask"
# upstream = ["https://github.com/numpy/numpy/issues/12198"]
# devices = ["cpu"]
# applies-to = ["numpy"]
# ///
"""Indexes a record array with a list of booleans."""

import numpy as np

MYPY = False
if MYPY:
    from typing import Any


def setup(ctx):
    # type: (Any) -> Any
    table = np.zeros(3, dtype=[("a", "i8"), ("b", "f8")]).view(np.recarray)
    return table, [True, False, True]


def step(state):
    # type: (Any) -> None
    table, keep = state
    table[keep]
