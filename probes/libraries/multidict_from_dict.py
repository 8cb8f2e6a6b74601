# /// script
# [tool.leakmatrix]
# operation = "CIMultiDict made from a dict"
# upstream = ["https://github.com/aio-libs/multidict/issues/1117"]
# devices = ["cpu"]
# applies-to = ["multidict"]
# ///
"""Makes a CIMultiDict of one header, and reads it."""

from typing import Any

from multidict import CIMultiDict


def step(state: Any) -> None:
    CIMultiDict({"User-Agent": "probe"}).get("user-agent")
