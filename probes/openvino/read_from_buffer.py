# /// script
# [tool.leakmatrix]
# operation = "network read from memory"
# upstream = ["https://github.com/openvinotoolkit/openvino/issues/6593"]
# devices = ["cpu"]
# applies-to = ["openvino>=2021.2,<2024"]
# ///
"""Reads a network with 4,096 bytes of weights from memory and drops it, through the Inference Engine API."""

from _network import Graph
from openvino.inference_engine import IECore

MYPY = False
if MYPY:
    from typing import Any


def setup(ctx):
    # type: (Any) -> Any
    graph = Graph()
    graph.finish(graph.operation("Add", [graph.parameter((1, 1024)), graph.constant((1, 1024))], (1, 1024)))
    return IECore(), graph.xml(), bytes(graph.weights)


def step(state):
    # type: (Any) -> None
    core, xml, weights = state
    core.read_network(xml, weights, init_from_buffer=True)
