# /// script
# dependencies = ["pandas"]
# [tool.leakmatrix]
# operation = "80 MB table converted to pandas"
# upstream = ["https://github.com/apache/arrow/issues/47702"]
# devices = ["cpu"]
# applies-to = ["pyarrow"]
# ///
"""Converts a table with one column of 80 MB to a pandas frame, and drops the frame."""

from typing import Any

import numpy as np
import pyarrow as pa


def setup(ctx: Any) -> Any:
    return pa.table({"id": np.arange(10000000, dtype="int64")})


def step(table: Any) -> None:
    table.to_pandas()
