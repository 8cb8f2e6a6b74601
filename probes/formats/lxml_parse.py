# /// script
# [tool.leakmatrix]
# operation = "document parsed and queried"
# devices = ["cpu"]
# applies-to = ["lxml"]
# ///
"""Parses a small XML document, queries it with XPath and writes it out."""

from typing import Any

from lxml import etree


def step(state: Any) -> None:
    root = etree.fromstring('<labels><label id="1">cat</label><label id="2">dog</label></labels>')
    root.xpath("label[@id='2']/text()")
    etree.tostring(root)
