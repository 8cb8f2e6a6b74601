# /// script
# [tool.leakmatrix]
# operation = "request created"
# upstream = [
#     "https://github.com/openvinotoolkit/openvino/issues/9216",
#     "https://github.com/openvinotoolkit/openvino/issues/11939",
# ]
# applies-to = ["openvino>=2022.1"]
# ///
"""Creates an inference request, runs it once and drops it."""

from _engines import open_engine

MYPY = False
if MYPY:
    from typing import Any


def setup(ctx):
    # type: (Any) -> Any
    engine = open_engine(ctx)
    return engine, engine.load()


def step(state):
    # type: (Any) -> None
    engine, network = state
    engine.infer(engine.new_request(network))
