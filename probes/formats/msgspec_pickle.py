# /// script
# [tool.leakmatrix]
# operation = "Struct pickled"
# upstream = ["https://github.com/jcrist/msgspec/commit/279b2f5"]
# devices = ["cpu"]
# applies-to = ["msgspec"]
# ///
"""Reduces a Struct to its fields, as pickle and deepcopy do."""

from typing import Any

import msgspec


class Prediction(msgspec.Struct):
    label: str


def step(state: Any) -> None:
    Prediction("cat").__reduce__()
