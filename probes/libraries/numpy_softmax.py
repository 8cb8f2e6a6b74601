# /// script
# [tool.leakmatrix]
# operation = "batch stacked and ranked"
# devices = ["cpu"]
# applies-to = ["numpy"]
# ///
"""Stacks two vectors into a batch, takes their softmax and ranks the classes."""

from typing import Any

import numpy as np


def step(state: Any) -> None:
    logits = np.stack([np.arange(8.0), np.ones(8)]).astype("float32")
    weights = np.exp(logits - logits.max(axis=1, keepdims=True))
    np.argsort(weights / weights.sum(axis=1, keepdims=True)).tolist()
