# /// script
# [tool.leakmatrix]
# operation = "MultiDict iterated over"
# upstream = ["https://github.com/aio-libs/multidict/issues/452"]
# devices = ["cpu"]
# applies-to = ["multidict"]
# ///
"""Iterates over a short-lived MultiDict."""

import multidict

MYPY = False
if MYPY:
    from typing import Any


def setup(ctx):
    # type: (Any) -> Any
    return multidict.MultiDict


def step(MultiDict):
    # type: (Any) -> None
    for _ in MultiDict(host="example"):
        pass
