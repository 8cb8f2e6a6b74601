# /// script
# [tool.leakmatrix]
# operation = "request that is refused"
# devices = ["cpu"]
# applies-to = [
#     "torch", "tensorflow", "jax", "onnxruntime", "openvino>=2023.1",
#     "xgboost", "lightgbm", "scikit-learn", "transformers", "tokenizers",
# ]
# ///
"""Sends an input that the model refuses: the wrong shape, or text that is too long or not valid."""

from typing import Any

import _served


def setup(ctx: Any) -> Any:
    return _served.with_model(ctx)


def step(state: Any) -> None:
    server, model = state
    try:
        server.send_bad_input(model)
    except Exception:  # each framework has its own kind
        return
    raise AssertionError("the bad input was accepted")
