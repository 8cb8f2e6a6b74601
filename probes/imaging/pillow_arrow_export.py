# /// script
# [tool.leakmatrix]
# operation = "RGB image exported to Arrow"
# upstream = ["https://github.com/python-pillow/Pillow/commit/74ab5ac4c"]
# devices = ["cpu"]
# applies-to = ["pillow>=11.2"]
# ///
"""Exports a new RGB image through Arrow's C interface, and drops the capsules."""

from typing import Any

from PIL import Image


def step(state: Any) -> None:
    Image.new("RGB", (8, 8)).__arrow_c_array__()
