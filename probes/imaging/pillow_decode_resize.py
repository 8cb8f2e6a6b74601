# /// script
# [tool.leakmatrix]
# operation = "JPEG decoded and resized"
# devices = ["cpu"]
# applies-to = ["pillow"]
# ///
"""Decodes a small JPEG and resizes it."""

import io
from typing import Any

from PIL import Image


def setup(ctx: Any) -> Any:
    jpeg = io.BytesIO()
    Image.new("RGB", (32, 32), "teal").save(jpeg, "JPEG")
    return jpeg.getvalue()


def step(jpeg: Any) -> None:
    Image.open(io.BytesIO(jpeg)).convert("RGB").resize((16, 16)).tobytes()
