# /// script
# [tool.leakmatrix]
# operation = "truncated nested message refused"
# upstream = ["https://github.com/msgpack/msgpack-python/pull/671"]
# devices = ["cpu"]
# applies-to = ["msgpack"]
# ///
"""Unpacks nested lists that were cut short, and catches the error."""

import contextlib
from typing import Any

import msgpack


def setup(ctx: Any) -> Any:
    return msgpack.packb([[[1, 2, 3]]])[:-1]


def step(message: Any) -> None:
    with contextlib.suppress(ValueError):
        msgpack.unpackb(message)
