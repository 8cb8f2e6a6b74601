# /// script
# [tool.leakmatrix]
# operation = "dict encoded and decoded"
# devices = ["cpu"]
# applies-to = ["ujson"]
# ///
"""Encodes a small dict and decodes it."""

from typing import Any

import ujson


def step(state: Any) -> None:
    ujson.loads(ujson.dumps({"label": "cat", "scores": [0.5, 0.25]}))
