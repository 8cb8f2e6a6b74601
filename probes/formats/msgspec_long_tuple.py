# /// script
# [tool.leakmatrix]
# operation = "long tuple decoded"
# upstream = ["https://github.com/jcrist/msgspec/commit/4f71365"]
# devices = ["cpu"]
# applies-to = ["msgspec"]
# ///
"""Decodes MessagePack into a tuple of twenty floats."""

from typing import Any, Tuple

import msgspec


def setup(ctx: Any) -> Any:
    return msgspec.msgpack.Decoder(Tuple[float, ...]), msgspec.msgpack.encode([0.5] * 20)


def step(state: Any) -> None:
    decoder, message = state
    decoder.decode(message)
