# /// script
# [tool.leakmatrix]
# operation = "network reloaded"
# upstream = [
#     "https://github.com/openvinotoolkit/openvino/issues/9926",
#     "https://github.com/openvinotoolkit/openvino/issues/31383",
# ]
# applies-to = ["openvino"]
# full = ["openvino<=2023.1", "openvino==2023.3.0", "openvino==2024.6.0", "openvino==2025.4.1", "openvino>=2026.5"]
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
