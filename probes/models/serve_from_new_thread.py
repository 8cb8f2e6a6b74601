# /// script
# [tool.leakmatrix]
# operation = "request from a new thread"
# devices = ["cpu"]
# applies-to = [
#     "torch", "tensorflow", "jax", "onnxruntime", "openvino>=2023.1",
#     "xgboost", "lightgbm", "scikit-learn", "transformers", "tokenizers",
# ]
# ///
"""Answers each request in a thread of its own, as a simple threaded server does."""

from concurrent.futures import ThreadPoolExecutor
from typing import Any

import _served


def setup(ctx: Any) -> Any:
    return _served.with_model(ctx)


def step(state: Any) -> None:
    server, model = state
    with ThreadPoolExecutor(1) as thread:
        thread.submit(server.infer, model, 1).result()
