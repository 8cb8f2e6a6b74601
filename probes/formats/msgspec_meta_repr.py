# /// script
# [tool.leakmatrix]
# operation = "Meta shown with rich"
# upstream = ["https://github.com/jcrist/msgspec/pull/1022"]
# devices = ["cpu"]
# applies-to = ["msgspec>=0.9"]
# ///
"""Asks a constraint for its fields, as rich does to print it."""

from typing import Any

import msgspec


def step(state: Any) -> None:
    msgspec.Meta(gt=0).__rich_repr__()
