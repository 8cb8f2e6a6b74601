# /// script
# [tool.leakmatrix]
# operation = "Struct class defined"
# upstream = ["https://github.com/jcrist/msgspec/commit/5e4068c"]
# devices = ["cpu"]
# applies-to = ["msgspec>=0.7"]
# ///
"""Defines a Struct class at run time and drops it."""

from typing import Any

import msgspec


def step(state: Any) -> None:
    msgspec.defstruct("Prediction", ["label", "score"])
