# /// script
# [tool.leakmatrix]
# operation = "LinearSVR fitted"
# upstream = ["https://github.com/scikit-learn/scikit-learn/issues/34256"]
# devices = ["cpu"]
# applies-to = ["scikit-learn"]
# ///
"""Fits a small LinearSVR and drops it."""

import warnings
from typing import Any

import numpy as np
from sklearn.svm import LinearSVR


def setup(ctx: Any) -> Any:
    warnings.simplefilter("ignore")
    features = np.random.RandomState(0).rand(100, 4)
    return features, features[:, 0]


def step(state: Any) -> None:
    LinearSVR(max_iter=5).fit(*state)
