# /// script
# [tool.leakmatrix]
# operation = "over-long integer refused"
# upstream = ["https://github.com/jcrist/msgspec/pull/1023"]
# devices = ["cpu"]
# applies-to = ["msgspec"]
# ///
"""Decodes an integer with more digits than Python will convert, and catches the error."""

import contextlib
import sys
from typing import Any

import msgspec


def setup(ctx: Any) -> Any:
    if not hasattr(sys, "set_int_max_str_digits"):
        ctx.unavailable("This Python has no limit on the digits of an integer.")
    sys.set_int_max_str_digits(640)
    return b"7" * 700


def step(text: Any) -> None:
    with contextlib.suppress(msgspec.DecodeError):
        msgspec.json.decode(text)
