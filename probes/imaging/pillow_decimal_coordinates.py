# /// script
# [tool.leakmatrix]
# operation = "pixel read at Decimal coordinates"
# upstream = ["https://github.com/python-pillow/Pillow/pull/9487"]
# devices = ["cpu"]
# applies-to = ["pillow"]
# ///
"""Reads a pixel at coordinates that are numbers, but neither int nor float."""

from decimal import Decimal
from typing import Any

from PIL import Image


def setup(ctx: Any) -> Any:
    return Image.new("L", (400, 400)), (Decimal(300), Decimal(300))


def step(state: Any) -> None:
    image, place = state
    image.getpixel(place)
