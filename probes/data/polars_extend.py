# /// script
# [tool.leakmatrix]
# operation = "frame extended in place"
# upstream = ["https://github.com/pola-rs/polars/issues/21798"]
# devices = ["cpu"]
# applies-to = ["polars"]
# ///
"""Builds a small frame, extends it in place, filters it and sums a column."""

from typing import Any

import polars as pl


def setup(ctx: Any) -> Any:
    return pl.DataFrame({"user": [4, 5, 6], "score": [0.4, 0.5, 0.6]})


def step(defaults: Any) -> None:
    frame = pl.DataFrame({"user": [1, 2, 3], "score": [0.1, 0.2, 0.3]})
    frame.extend(defaults)
    frame.filter(pl.col("user") > 2)["score"].sum()
