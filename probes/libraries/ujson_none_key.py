# /// script
# [tool.leakmatrix]
# operation = "dict with a None key encoded"
# upstream = ["https://github.com/ultrajson/ultrajson/commit/a08b75b"]
# devices = ["cpu"]
# applies-to = ["ujson"]
# ///
"""Encodes a dict whose key is None."""

from typing import Any

import ujson


def step(state: Any) -> None:
    ujson.dumps({None: 1})
