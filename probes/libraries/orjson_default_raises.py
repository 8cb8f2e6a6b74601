# /// script
# [tool.leakmatrix]
# operation = "exception raised in default="
# upstream = ["https://github.com/ijl/orjson/blob/master/CHANGELOG.md"]
# devices = ["cpu"]
# applies-to = ["orjson"]
# ///
"""Encodes an object that the default function refuses."""

import contextlib
from typing import Any

import orjson


def refuse(value: object) -> None:
    raise TypeError("not JSON")


def step(state: Any) -> None:
    with contextlib.suppress(TypeError):
        orjson.dumps(object(), default=refuse)
