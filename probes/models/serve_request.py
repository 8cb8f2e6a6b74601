# /// script
# [tool.leakmatrix]
# operation = "request"
# devices = ["cpu"]
# applies-to = [
#     "torch", "tensorflow", "jax", "onnxruntime", "openvino>=2023.1",
#     "xgboost", "lightgbm", "scikit-learn", "transformers", "tokenizers",
# ]
# ///
"""Answers a request with a small model. Every request has the same shape."""

from typing import Any

import _served


def setup(ctx: Any) -> Any:
    return _served.with_model(ctx)


def step(state: Any) -> None:
    server, model = state
    server.infer(model, 1)
