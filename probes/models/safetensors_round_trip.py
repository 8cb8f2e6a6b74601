# /// script
# dependencies = ["numpy"]
# [tool.leakmatrix]
# operation = "tensor saved and loaded"
# devices = ["cpu"]
# applies-to = ["safetensors"]
# ///
"""Saves a small tensor to bytes and loads it again."""

from typing import Any

import numpy as np
from safetensors.numpy import load, save


def step(state: Any) -> None:
    load(save({"weight": np.ones((4, 4), "float32")}))
