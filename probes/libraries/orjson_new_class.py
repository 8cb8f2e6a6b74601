# /// script
# [tool.leakmatrix]
# operation = "object of a new class written"
# devices = ["cpu"]
# applies-to = ["orjson"]
# ///
"""Defines a class, and writes one object of it through `default`."""

from typing import Any

import orjson


def step(state: Any) -> None:
    class Label:
        pass

    orjson.dumps(Label(), default=str)
