# /// script
# [tool.leakmatrix]
# operation = "frame of dates written as JSON"
# upstream = ["https://github.com/pandas-dev/pandas/pull/62210"]
# devices = ["cpu"]
# applies-to = ["pandas"]
# ///
"""Writes a column of dates with a time zone as JSON."""

import warnings
from typing import Any

import pandas as pd


def setup(ctx: Any) -> Any:
    warnings.simplefilter("ignore")
    return pd.DataFrame({"seen": pd.date_range("2020-01-01", periods=5, tz="UTC")})


def step(frame: Any) -> None:
    frame.to_json()
