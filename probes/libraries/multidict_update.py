# /// script
# [tool.leakmatrix]
# operation = "CIMultiDict updated from a dict"
# upstream = ["https://github.com/aio-libs/multidict/issues/1134"]
# devices = ["cpu"]
# applies-to = ["multidict"]
# ///
"""Updates a new CIMultiDict from a dict of 300 headers."""

from typing import Any

from multidict import CIMultiDict


def setup(ctx: Any) -> Any:
    return {"X-Header-%d" % n: "1" for n in range(300)}


def step(headers: Any) -> None:
    CIMultiDict().update(headers)
