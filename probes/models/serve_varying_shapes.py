# /// script
# [tool.leakmatrix]
# operation = "request of varying shape"
# devices = ["cpu"]
# applies-to = [
#     "torch", "tensorflow", "jax", "onnxruntime", "openvino>=2023.1",
#     "xgboost", "lightgbm", "scikit-learn", "transformers", "tokenizers",
# ]
# ///
"""Answers requests of 32 shapes in turn."""

import itertools
from typing import Any

import _served


def setup(ctx: Any) -> Any:
    return _served.with_model(ctx), itertools.cycle(range(1, _served.SIZES + 1))


def step(state: Any) -> None:
    (server, model), sizes = state
    server.infer(model, next(sizes))
