# /// script
# [tool.leakmatrix]
# operation = "CIMultiDict's items listed"
# upstream = ["https://github.com/aio-libs/multidict/issues/1131"]
# devices = ["cpu"]
# applies-to = ["multidict"]
# ///
"""Lists the items of a CIMultiDict with a new key, which turns the key into an istr."""

from typing import Any

from multidict import CIMultiDict


def step(state: Any) -> None:
    headers = CIMultiDict()
    headers.add("X-Request-%d" % len(headers), "1")
    list(headers.items())
