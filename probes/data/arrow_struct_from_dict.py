# /// script
# [tool.leakmatrix]
# operation = "struct array built from dicts"
# upstream = ["https://github.com/apache/arrow/issues/41172"]
# devices = ["cpu"]
# applies-to = ["pyarrow"]
# ///
"""Builds a struct array from a list of nested dicts with new strings in them."""

from typing import Any

import pyarrow as pa


def step(state: Any) -> None:
    width = 200
    pa.array([{"meta": {"k%d" % n: "v" * width for n in range(4)}}])
