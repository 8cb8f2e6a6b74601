# /// script
# [tool.leakmatrix]
# operation = "rejected bytes formatting"
# upstream = ["https://github.com/python/cpython/issues/140939"]
# devices = ["cpu"]
# applies-to = ["python"]
# ///
"""Pads new bytes to an impossible width, and catches the error."""

import contextlib
import sys
from typing import Any


def step(state: Any) -> None:
    with contextlib.suppress(MemoryError, OverflowError):
        b"%*b" % (sys.maxsize, bytes(10))
