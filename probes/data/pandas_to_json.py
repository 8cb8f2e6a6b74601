# /// script
# [tool.leakmatrix]
# operation = "frame of floats written as JSON"
# upstream = ["https://github.com/pandas-dev/pandas/issues/43877"]
# devices = ["cpu"]
# applies-to = ["pandas"]
# ///
"""Writes a new frame of floats as JSON."""

from typing import Any

import numpy as np
import pandas as pd


def step(state: Any) -> None:
    pd.DataFrame({"score": np.ones(20), "weight": np.ones(20)}).to_json()
