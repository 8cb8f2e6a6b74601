# /// script
# [tool.leakmatrix]
# operation = "Unpacker dropped in mid-message"
# upstream = ["https://github.com/msgpack/msgpack-python/pull/671"]
# devices = ["cpu"]
# applies-to = ["msgpack"]
# ///
"""Feeds an Unpacker the start of a list and drops it, as when a connection breaks."""

from typing import Any

import msgpack


def setup(ctx: Any) -> Any:
    return msgpack.packb(["cat", "dog"])[:-1]


def step(message: Any) -> None:
    unpacker = msgpack.Unpacker(read_size=1024)
    unpacker.feed(message)
    list(unpacker)
