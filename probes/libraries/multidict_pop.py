# /// script
# [tool.leakmatrix]
# operation = "value popped"
# upstream = ["https://github.com/aio-libs/multidict/issues/1232"]
# devices = ["cpu"]
# applies-to = ["multidict"]
# ///
"""Pops the only value of a new MultiDict."""

from typing import Any

from multidict import MultiDict


def step(state: Any) -> None:
    MultiDict(host="example").pop("host")
