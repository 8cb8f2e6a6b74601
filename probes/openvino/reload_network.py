# /// script
# [tool.leakmatrix]
# operation = "network reloaded"
# upstream = [
#     "https://github.com/openvinotoolkit/openvino/issues/9926",
#     "https://github.com/openvinotoolkit/openvino/issues/31383",
# ]
# applies-to = ["openvino"]
# ///
"""Reads a network, loads it, runs it once and drops it."""

from _engines import open_engine

MYPY = False
if MYPY:
    from typing import Any


def setup(ctx):
    # type: (Any) -> Any
    return open_engine(ctx)


def step(engine):
    # type: (Any) -> None
    engine.infer(engine.new_request(engine.load()))
