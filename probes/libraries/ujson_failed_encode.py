# /// script
# [tool.leakmatrix]
# operation = "large value that fails to encode"
# upstream = ["https://github.com/ultrajson/ultrajson/commit/666d159"]
# devices = ["cpu"]
# applies-to = ["ujson"]
# ///
"""Encodes a list that outgrows the first buffer and ends in something that JSON cannot hold."""

import contextlib
from typing import Any

import ujson


def setup(ctx: Any) -> Any:
    return ["x" * 20000, object()]


def step(values: Any) -> None:
    with contextlib.suppress(TypeError, OverflowError):
        ujson.dumps(values)
