# /// script
# [tool.leakmatrix]
# operation = "missing key popped"
# upstream = ["https://github.com/aio-libs/multidict/pull/1284"]
# devices = ["cpu"]
# applies-to = ["multidict"]
# ///
"""Pops a header that is not there, with a default."""

from typing import Any

from multidict import CIMultiDict


def setup(ctx: Any) -> Any:
    return CIMultiDict(host="example")


def step(headers: Any) -> None:
    headers.pop("X-Request-Id", None)
