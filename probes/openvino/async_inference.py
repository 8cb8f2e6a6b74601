# /// script
# [tool.leakmatrix]
# operation = "asynchronous inference"
# upstream = [
#     "https://github.com/openvinotoolkit/openvino/issues/96",
#     "https://github.com/openvinotoolkit/openvino/issues/25198",
# ]
# applies-to = ["openvino"]
# full = [
#     "openvino<=2019 R3",
#     "openvino==2020.4",
#     "openvino==2021.4.2",
#     "openvino==2022.3.2",
#     "openvino==2023.3.0",
#     "openvino==2024.6.0",
#     "openvino==2025.4.1",
#     "openvino>=2026.5",
# ]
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
