# /// script
# [tool.leakmatrix]
# operation = "truncated WebP image refused"
# upstream = ["https://github.com/python-pillow/Pillow/pull/5798"]
# devices = ["cpu"]
# applies-to = ["pillow"]
# ///
"""Opens a WebP image that was cut short, and catches the error."""

import contextlib
import io
from typing import Any

from PIL import Image


def setup(ctx: Any) -> Any:
    webp = io.BytesIO()
    Image.new("RGB", (64, 64), "teal").save(webp, "WEBP")
    return webp.getvalue()[:-20]


def step(webp: Any) -> None:
    with contextlib.suppress(OSError, RuntimeError):
        Image.open(io.BytesIO(webp)).load()
