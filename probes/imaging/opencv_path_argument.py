# /// script
# [tool.leakmatrix]
# operation = "call with a new file name"
# upstream = ["https://github.com/opencv/opencv/issues/28046"]
# devices = ["cpu"]
# applies-to = ["opencv-python-headless"]
# ///
"""Passes a new string as a file name, as every call of imread does."""

import itertools
from typing import Any

import cv2


def setup(ctx: Any) -> Any:
    return itertools.count()


def step(counter: Any) -> None:
    cv2.haveImageWriter("frame-%012d.png" % next(counter))
