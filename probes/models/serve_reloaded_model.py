# /// script
# [tool.leakmatrix]
# operation = "model loaded and dropped"
# devices = ["cpu"]
# applies-to = [
#     "torch", "tensorflow", "jax", "onnxruntime", "openvino>=2023.1",
#     "xgboost", "lightgbm", "scikit-learn", "transformers", "tokenizers",
# ]
# ///
"""Loads a small model, answers one request with it, and drops it."""

from typing import Any

import _served


def setup(ctx: Any) -> Any:
    return _served.installed_server(ctx)


def step(state: Any) -> None:
    state.infer(state.load(), 1)
