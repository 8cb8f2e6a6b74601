# /// script
# [tool.leakmatrix]
# operation = "rejected colour conversion"
# upstream = ["https://github.com/opencv/opencv/issues/23633"]
# devices = ["cpu"]
# applies-to = ["opencv-python-headless"]
# ///
"""Asks for a colour conversion that OpenCV rejects, and catches the error."""

import contextlib
from typing import Any

import cv2
import numpy as np


def setup(ctx: Any) -> Any:
    return np.ones((8, 8, 3), "float64")


def step(image: Any) -> None:
    with contextlib.suppress(cv2.error):
        cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)
