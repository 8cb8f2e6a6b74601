# /// script
# [tool.leakmatrix]
# operation = "array made from a memoryview"
# devices = ["cpu"]
# applies-to = ["pyarrow"]
# ///
"""Makes a binary array from a list that holds one new memoryview."""

from typing import Any

import pyarrow as pa


def step(state: Any) -> None:
    pa.array([memoryview(b"a small image")], pa.binary())
