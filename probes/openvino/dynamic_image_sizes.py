# /// script
# [tool.leakmatrix]
# operation = "inference on a new size"
# upstream = [
#     "https://github.com/openvinotoolkit/openvino/issues/20633",
#     "https://github.com/openvinotoolkit/openvino/issues/23316",
# ]
# applies-to = ["openvino>=2022.1"]
# ///
"""Runs a convolution on a new image size each time, for 14,400 sizes."""

import itertools
import random

import numpy as np
from _engines import device_name, runtime

MYPY = False
if MYPY:
    from typing import Any


def setup(ctx):
    # type: (Any) -> Any
    api, ops = runtime()
    image = ops.parameter(api.PartialShape([1, 3, -1, -1]), np.float32, name="x")
    kernel = ops.constant(np.full((8, 3, 3, 3), 0.1, np.float32))
    features = ops.relu(ops.convolution(image, kernel, [1, 1], [1, 1], [1, 1], [1, 1]))
    core = api.Core()
    compiled = core.compile_model(api.Model([features], [image], "dynamic"), device_name(ctx, core))
    sizes = [(height, width) for height in range(8, 128) for width in range(8, 128)]
    random.Random(0).shuffle(sizes)
    return core, compiled.create_infer_request(), sizes, itertools.count()


def step(state):
    # type: (Any) -> None
    _, request, sizes, calls = state
    request.infer({0: np.ones((1, 3) + sizes[next(calls) % len(sizes)], np.float32)})
