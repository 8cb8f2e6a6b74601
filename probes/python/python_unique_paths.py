# /// script
# [tool.leakmatrix]
# operation = "path with a new name"
# upstream = ["https://github.com/python/cpython/issues/121780"]
# devices = ["cpu"]
# applies-to = ["python"]
# ///
"""Renders a pathlib path whose file name is new on every step."""

import itertools
from pathlib import PurePosixPath
from typing import Any


def setup(ctx: Any) -> Any:
    return itertools.count()


def step(counter: Any) -> None:
    str(PurePosixPath("/uploads/request-%012d.bin" % next(counter)))
