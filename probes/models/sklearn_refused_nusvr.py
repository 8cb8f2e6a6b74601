# /// script
# [tool.leakmatrix]
# operation = "NuSVR fit that is refused"
# devices = ["cpu"]
# applies-to = ["scikit-learn"]
# ///
"""Fits NuSVR with sample weights that are all negative, which it refuses with a ValueError."""

from contextlib import suppress
from typing import Any

from sklearn.svm import NuSVR


def step(state: Any) -> None:
    with suppress(ValueError):
        NuSVR().fit([[0.0], [1.0], [2.0]], [0.0, 1.0, 2.0], sample_weight=[-1.0, -1.0, -1.0])
