# /// script
# [tool.leakmatrix]
# operation = "input bound again"
# upstream = ["https://github.com/microsoft/onnxruntime/issues/7611"]
# devices = ["cpu"]
# applies-to = ["onnxruntime"]
# ///
"""Binds a new array to the same input of a long-lived IOBinding."""

from typing import Any

import _onnx
import numpy as np
import onnxruntime


def setup(ctx: Any) -> Any:
    model = _onnx.one_node_model(b"Identity", _onnx.FLOAT)
    session = onnxruntime.InferenceSession(model, providers=["CPUExecutionProvider"])
    return session, session.io_binding()


def step(state: Any) -> None:
    state[1].bind_cpu_input("x", np.ones(8, "float32"))
