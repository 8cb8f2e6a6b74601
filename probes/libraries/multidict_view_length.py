# /// script
# [tool.leakmatrix]
# operation = "items of a MultiDict counted"
# upstream = ["https://github.com/aio-libs/multidict/issues/307"]
# devices = ["cpu"]
# applies-to = ["multidict"]
# ///
"""Takes the length of a new MultiDict's items."""

from typing import Any

from multidict import MultiDict


def step(state: Any) -> None:
    len(MultiDict(host="example").items())
