# /// script
# [tool.leakmatrix]
# operation = "non-ASCII string from default="
# upstream = ["https://github.com/ultrajson/ultrajson/pull/714"]
# devices = ["cpu"]
# applies-to = ["ujson>=4.2"]
# ///
"""Encodes an object that the default function turns into a new string with an accent in it."""

from typing import Any

import ujson


def step(state: Any) -> None:
    ujson.dumps(object(), default=lambda value: "caf\xe9 %d" % id(value))
