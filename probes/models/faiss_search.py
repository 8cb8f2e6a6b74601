# /// script
# dependencies = ["numpy"]
# [tool.leakmatrix]
# operation = "search"
# devices = ["cpu"]
# applies-to = ["faiss-cpu"]
# ///
"""Searches a flat index for the neighbours of one vector."""

from typing import Any

import faiss
import numpy as np


def setup(ctx: Any) -> Any:
    faiss.omp_set_num_threads(1)
    index = faiss.IndexFlatL2(16)
    index.add(np.random.RandomState(0).rand(100, 16).astype("float32"))
    return index


def step(index: Any) -> None:
    index.search(np.ones((1, 16), "float32"), 5)
