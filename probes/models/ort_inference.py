# /// script
# [tool.leakmatrix]
# operation = "inference"
# devices = ["cpu"]
# applies-to = ["onnxruntime"]
# ///
"""Runs a session with one dense layer on a small batch."""

from typing import Any

import _onnx
import numpy as np
import onnxruntime


def setup(ctx: Any) -> Any:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    model = _onnx.one_node_model(b"MatMul", _onnx.FLOAT, np.ones((32, 32), "float32"))
    return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])


def step(session: Any) -> None:
    session.run(None, {"x": np.ones((4, 32), "float32")})
