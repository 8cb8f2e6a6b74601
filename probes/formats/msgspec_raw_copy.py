# /// script
# [tool.leakmatrix]
# operation = "Raw copied"
# upstream = ["https://github.com/jcrist/msgspec/pull/709"]
# devices = ["cpu"]
# applies-to = ["msgspec>=0.6"]
# ///
"""Decodes a message as Raw, and copies it out of its buffer."""

from typing import Any

import msgspec


def setup(ctx: Any) -> Any:
    return msgspec.json.Decoder(msgspec.Raw)


def step(decoder: Any) -> None:
    decoder.decode(b'{"label": "cat"}').copy()
