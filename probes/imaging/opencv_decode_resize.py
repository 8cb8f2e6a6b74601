# /// script
# [tool.leakmatrix]
# operation = "JPEG decoded and resized"
# devices = ["cpu"]
# applies-to = ["opencv-python-headless"]
# ///
"""Decodes a small JPEG, resizes it and converts it to RGB."""

from typing import Any

import cv2
import numpy as np


def setup(ctx: Any) -> Any:
    cv2.setNumThreads(1)
    return cv2.imencode(".jpg", np.full((32, 32, 3), 128, "uint8"))[1]


def step(jpeg: Any) -> None:
    cv2.cvtColor(cv2.resize(cv2.imdecode(jpeg, cv2.IMREAD_COLOR), (16, 16)), cv2.COLOR_BGR2RGB)
