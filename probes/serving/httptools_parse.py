# /// script
# [tool.leakmatrix]
# operation = "request parsed"
# devices = ["cpu"]
# applies-to = ["httptools"]
# ///
"""Parses one HTTP request and its URL with a new parser."""

from typing import Any

import httptools


class Connection:
    def on_url(self, url: bytes) -> None:
        httptools.parse_url(url)

    def on_header(self, name: bytes, value: bytes) -> None:
        name.lower()


def step(state: Any) -> None:
    httptools.HttpRequestParser(Connection()).feed_data(b"GET /predict?k=5 HTTP/1.1\r\nHost: example\r\n\r\n")
