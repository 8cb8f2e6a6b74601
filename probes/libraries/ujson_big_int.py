# /// script
# [tool.leakmatrix]
# operation = "big integer decoded"
# upstream = ["https://github.com/ultrajson/ultrajson/commit/4baeb95"]
# devices = ["cpu"]
# applies-to = ["ujson"]
# ///
"""Decodes an integer too wide for 64 bits."""

import ujson

MYPY = False
if MYPY:
    from typing import Any


def setup(ctx):
    # type: (Any) -> Any
    return "7" * 30


def step(text):
    # type: (Any) -> None
    try:
        ujson.loads(text)
    except ValueError:  # releases without big integers refuse it
        pass
