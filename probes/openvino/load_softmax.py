# /// script
# [tool.leakmatrix]
# operation = "softmax network loaded"
# upstream = [
#     "https://github.com/openvinotoolkit/openvino/issues/6593",
#     "https://github.com/openvinotoolkit/openvino/issues/9926",
# ]
# applies-to = ["openvino>=2021.2,<2024"]
# ///
"""Loads a channel-wise softmax network and drops it, through the Inference Engine API."""

import ngraph as ng
import numpy as np
from _engines import device_name
from openvino.inference_engine import IECore, IENetwork

MYPY = False
if MYPY:
    from typing import Any


def setup(ctx):
    # type: (Any) -> Any
    image = ng.parameter([1, 8, 16, 16], np.float32, name="x")
    function = ng.impl.Function([ng.softmax(image, 1)], [image], "tiny")
    core = IECore()
    return core, IENetwork(ng.impl.Function.to_capsule(function)), device_name(ctx, core)


def step(state):
    # type: (Any) -> None
    core, network, device = state
    core.load_network(network, device)
