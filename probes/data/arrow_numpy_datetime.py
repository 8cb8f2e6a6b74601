# /// script
# [tool.leakmatrix]
# operation = "type inferred from a numpy datetime"
# upstream = ["https://github.com/apache/arrow/issues/45493"]
# devices = ["cpu"]
# applies-to = ["pyarrow"]
# ///
"""Makes an array from a list that holds one numpy datetime, and leaves the type for pyarrow to infer."""

from typing import Any

import numpy as np
import pyarrow as pa


def step(state: Any) -> None:
    pa.array([np.datetime64("2024-05-01T12:00:00")])
