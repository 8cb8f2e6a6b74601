# /// script
# [tool.leakmatrix]
# operation = "inference"
# upstream = [
#     "https://github.com/opencv/opencv/issues/14167",
#     "https://github.com/openvinotoolkit/openvino/issues/17609",
# ]
# complaint = "B"
# applies-to = ["openvino"]
# ///
"""Runs one inference on a small re-identification-like network."""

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
    engine.infer(request)
