# /// script
# [tool.leakmatrix]
# operation = "asynchronous inference"
# upstream = [
#     "https://github.com/openvinotoolkit/openvino/issues/96",
#     "https://github.com/openvinotoolkit/openvino/issues/25198",
# ]
# applies-to = ["openvino"]
# ///
"""Starts an asynchronous inference, and waits for it."""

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
    engine.infer_async(request)
