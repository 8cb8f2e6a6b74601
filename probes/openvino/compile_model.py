# /// script
# [tool.leakmatrix]
# operation = "model compiled"
# upstream = [
#     "https://github.com/openvinotoolkit/openvino/issues/13601",
#     "https://github.com/openvinotoolkit/openvino/issues/31383",
# ]
# applies-to = ["openvino>=2022.1"]
# ///
"""Compiles the same model on one Core, runs it once and drops it."""

import numpy as np
from _engines import device_name, runtime

MYPY = False
if MYPY:
    from typing import Any


def setup(ctx):
    # type: (Any) -> Any
    api, ops = runtime()
    image = ops.parameter([1, 3, 16, 16], np.float32, name="x")
    kernel = ops.constant(np.full((8, 3, 3, 3), 0.1, np.float32))
    features = ops.relu(ops.convolution(image, kernel, [1, 1], [1, 1], [1, 1], [1, 1]))
    core = api.Core()
    return core, api.Model([features], [image], "tiny"), device_name(ctx, core), np.ones((1, 3, 16, 16), np.float32)


def step(state):
    # type: (Any) -> None
    core, model, device, pixels = state
    core.compile_model(model, device).create_infer_request().infer({0: pixels})
