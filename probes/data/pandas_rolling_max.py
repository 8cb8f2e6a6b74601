# /// script
# [tool.leakmatrix]
# operation = "rolling maximum"
# upstream = ["https://github.com/pandas-dev/pandas/issues/32266"]
# devices = ["cpu"]
# applies-to = ["pandas"]
# ///
"""Takes the rolling maximum of a short series."""

from typing import Any

import numpy as np
import pandas as pd


def setup(ctx: Any) -> Any:
    return pd.Series(np.arange(100.0))


def step(series: Any) -> None:
    series.rolling(5).max()
