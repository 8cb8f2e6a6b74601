# /// script
# [tool.leakmatrix]
# operation = "frame built and read"
# devices = ["cpu"]
# applies-to = ["polars"]
# ///
"""Builds a frame from a few dicts, and turns it back into dicts."""

from typing import Any

import polars as pl


def step(state: Any) -> None:
    pl.DataFrame([{"label": "cat", "score": 0.5}, {"label": "dog", "score": 0.25}]).to_dicts()
