# /// script
# [tool.leakmatrix]
# operation = "URL refused because it is not bytes"
# devices = ["cpu"]
# applies-to = ["httptools"]
# ///
"""Gives parse_url a str, which it refuses with a TypeError."""

from contextlib import suppress
from typing import Any

import httptools


def step(state: Any) -> None:
    with suppress(TypeError):
        httptools.parse_url("/predict?k=5")
