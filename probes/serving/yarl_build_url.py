# /// script
# [tool.leakmatrix]
# operation = "URL built"
# devices = ["cpu"]
# applies-to = ["yarl"]
# ///
"""Adds a path and a query to a URL, and writes it out."""

from typing import Any

from yarl import URL


def step(state: Any) -> None:
    str((URL("http://example.org/models") / "a cat").with_query(top_k=5))
