# /// script
# [tool.leakmatrix]
# operation = "LSTM inference of dynamic length"
# upstream = [
#     "https://github.com/openvinotoolkit/openvino/issues/11939",
#     "https://github.com/openvinotoolkit/openvino/issues/11669",
#     "https://github.com/openvinotoolkit/openvino/pull/12053",
# ]
# applies-to = ["openvino>=2022.1"]
# ///
"""Runs an LSTM of dynamic length, on the same four lengths in turn."""

import itertools

import numpy as np
from _engines import device_name, runtime

MYPY = False
if MYPY:
    from typing import Any


WIDTH = 16


def setup(ctx):
    # type: (Any) -> Any
    api, ops = runtime()
    try:
        from openvino.utils.node_factory import _get_node_factory
    except ImportError:
        from openvino.runtime.opset_utils import _get_node_factory

    sequence = ops.parameter(api.PartialShape([1, -1, WIDTH]), np.float32, name="x")
    states = [ops.constant(np.zeros((1, 1, WIDTH), np.float32)) for _ in range(2)]
    length = ops.gather(ops.shape_of(sequence), ops.constant(np.array([1])), ops.constant(np.array(0)))
    shapes = [(1, 4 * WIDTH, WIDTH), (1, 4 * WIDTH, WIDTH), (1, 4 * WIDTH)]
    weights = [ops.constant(np.full(shape, 0.01, np.float32)) for shape in shapes]
    attributes = {
        "hidden_size": WIDTH,
        "direction": "forward",
        "activations": ["sigmoid", "tanh", "tanh"],
        "activations_alpha": [],
        "activations_beta": [],
        "clip": 0.0,
    }
    lstm = _get_node_factory("opset5").create("LSTMSequence", [sequence] + states + [length] + weights, attributes)
    core = api.Core()
    compiled = core.compile_model(api.Model([ops.result(lstm.output(0))], [sequence], "lstm"), device_name(ctx, core))
    inputs = itertools.cycle([np.ones((1, steps, WIDTH), np.float32) for steps in (3, 4, 5, 6)])
    return core, compiled, compiled.create_infer_request(), inputs


def step(state):
    # type: (Any) -> None
    _, _, request, inputs = state
    request.infer({0: next(inputs)})
