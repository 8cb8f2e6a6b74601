# /// script
# [tool.leakmatrix]
# operation = "rejected unsharp mask"
# upstream = ["https://github.com/python-pillow/Pillow/commit/a9bcd7db8"]
# devices = ["cpu"]
# applies-to = ["pillow"]
# ///
"""Sharpens an image of floats, which Pillow rejects, and catches the error."""

import contextlib
from typing import Any

from PIL import Image, ImageFilter


def setup(ctx: Any) -> Any:
    return Image.new("F", (8, 8))


def step(image: Any) -> None:
    with contextlib.suppress(ValueError):
        image.filter(ImageFilter.UnsharpMask())
