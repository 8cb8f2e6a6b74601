# /// script
# dependencies = ["numpy"]
# [tool.leakmatrix]
# operation = "array of an unsupported type"
# upstream = ["https://github.com/ijl/orjson/commit/35119dd"]
# devices = ["cpu"]
# applies-to = ["orjson"]
# ///
"""Encodes a complex array, which orjson hands on to the default function."""

from typing import Any

import numpy as np
import orjson


def step(state: Any) -> None:
    orjson.dumps(np.ones(4, "complex64"), option=orjson.OPT_SERIALIZE_NUMPY, default=len)
