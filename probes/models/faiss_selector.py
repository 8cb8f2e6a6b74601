# /// script
# dependencies = ["numpy"]
# [tool.leakmatrix]
# operation = "SearchParameters with a selector"
# upstream = ["https://github.com/facebookresearch/faiss/issues/2996"]
# devices = ["cpu"]
# applies-to = ["faiss-cpu"]
# ///
"""Wraps a batch ID selector in search parameters, and drops both."""

from typing import Any

import faiss
import numpy as np


def setup(ctx: Any) -> Any:
    return np.arange(50, dtype="int64")


def step(ids: Any) -> None:
    faiss.SearchParameters(sel=faiss.IDSelectorBatch(ids))
