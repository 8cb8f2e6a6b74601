# /// script
# [tool.leakmatrix]
# operation = "CSV text read"
# upstream = ["https://github.com/pandas-dev/pandas/pull/57084"]
# devices = ["cpu"]
# applies-to = ["pandas"]
# ///
"""Reads a few lines of CSV."""

import io
from typing import Any

import pandas as pd


def step(state: Any) -> None:
    pd.read_csv(io.StringIO("id,label,score\n1,cat,0.5\n2,dog,0.25\n"))
