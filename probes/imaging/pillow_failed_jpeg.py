# /// script
# [tool.leakmatrix]
# operation = "rejected JPEG options"
# upstream = ["https://github.com/python-pillow/Pillow/commit/789631c60"]
# devices = ["cpu"]
# applies-to = ["pillow>=10.2"]
# ///
"""Saves a JPEG with two options that conflict, and catches the error."""

import contextlib
import io
from typing import Any

from PIL import Image


def setup(ctx: Any) -> Any:
    return Image.new("RGB", (8, 8))


def step(image: Any) -> None:
    with contextlib.suppress(OSError):
        image.save(io.BytesIO(), "JPEG", keep_rgb=True, subsampling=2)
