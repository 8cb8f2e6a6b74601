# /// script
# [tool.leakmatrix]
# operation = "subtraction of a small array"
# upstream = ["https://github.com/opencv/opencv/issues/27171"]
# devices = ["cpu"]
# applies-to = ["opencv-python-headless"]
# ///
"""Subtracts a mean colour, given as an array of three floats, from an image."""

from typing import Any

import cv2
import numpy as np


def setup(ctx: Any) -> Any:
    return np.ones((8, 8, 3), "float32"), np.array([0.4, 0.5, 0.6])


def step(state: Any) -> None:
    cv2.subtract(*state)
