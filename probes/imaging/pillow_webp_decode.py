# /// script
# [tool.leakmatrix]
# operation = "WebP image decoded"
# upstream = ["https://github.com/python-pillow/Pillow/pull/2974"]
# devices = ["cpu"]
# applies-to = ["pillow"]
# ///
"""Decodes a small WebP image."""

import io
from typing import Any

from PIL import Image


def setup(ctx: Any) -> Any:
    webp = io.BytesIO()
    Image.new("RGB", (16, 16), "teal").save(webp, "WEBP")
    return webp.getvalue()


def step(webp: Any) -> None:
    Image.open(io.BytesIO(webp)).load()
