# /// script
# [tool.leakmatrix]
# operation = "struct encoded and decoded"
# devices = ["cpu"]
# applies-to = ["msgspec"]
# ///
"""Encodes a struct as JSON, and decodes it with its type."""

from typing import Any, List

import msgspec


class Prediction(msgspec.Struct):
    label: str
    scores: List[float]


def step(state: Any) -> None:
    msgspec.json.decode(msgspec.json.encode(Prediction("cat", [0.5, 0.25])), type=Prediction)
