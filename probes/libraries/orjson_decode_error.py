# /// script
# [tool.leakmatrix]
# operation = "decoding error"
# upstream = ["https://github.com/ijl/orjson/issues/89"]
# devices = ["cpu"]
# applies-to = ["orjson"]
# ///
"""Decodes text that is not JSON, and swallows the error."""

import orjson

MYPY = False
if MYPY:
    from typing import Any


def step(state):
    # type: (Any) -> None
    try:
        orjson.loads("{oops")
    except ValueError:
        pass
