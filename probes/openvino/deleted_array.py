# /// script
# [tool.leakmatrix]
# operation = "array deleted"
# complaint = "D"
# applies-to = ["openvino"]
# ///
"""Fills an array of 8 MB beside a loaded network, runs the network and deletes the array."""

import numpy as np
from _engines import open_engine

MYPY = False
if MYPY:
    from typing import Any


def setup(ctx):
    # type: (Any) -> Any
    engine = open_engine(ctx)
    return engine, engine.new_request(engine.load())


def step(state):
    # type: (Any) -> None
    engine, request = state
    array = np.ones(8 * 1000 * 1000, np.uint8)
    engine.infer(request)
    del array
