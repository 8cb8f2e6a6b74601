# /// script
# [tool.leakmatrix]
# operation = "dict encoded and decoded"
# devices = ["cpu"]
# applies-to = ["orjson"]
# ///
"""Encodes a small dict and decodes it."""

from typing import Any

import orjson


def step(state: Any) -> None:
    orjson.loads(orjson.dumps({"label": "cat", "scores": [0.5, 0.25]}))
