# /// script
# [tool.leakmatrix]
# operation = "dict packed and unpacked"
# devices = ["cpu"]
# applies-to = ["msgpack"]
# ///
"""Packs a small dict and unpacks it."""

from typing import Any

import msgpack


def step(state: Any) -> None:
    msgpack.unpackb(msgpack.packb({"label": "cat", "scores": [0.5, 0.25], "image": b"1234"}))
