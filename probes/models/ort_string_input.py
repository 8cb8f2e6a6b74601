# /// script
# [tool.leakmatrix]
# operation = "run on four strings"
# upstream = ["https://github.com/microsoft/onnxruntime/issues/22271"]
# devices = ["cpu"]
# applies-to = ["onnxruntime"]
# ///
"""Feeds a batch of new strings to a session that returns them unchanged."""

import itertools
from typing import Any

import _onnx
import onnxruntime


def setup(ctx: Any) -> Any:
    model = _onnx.one_node_model(b"Identity", _onnx.STRING)
    return onnxruntime.InferenceSession(model, providers=["CPUExecutionProvider"]), itertools.count()


def step(state: Any) -> None:
    session, counter = state
    session.run(None, {"x": ["request %020d" % next(counter) for _ in range(4)]})
