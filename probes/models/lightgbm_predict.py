# /// script
# [tool.leakmatrix]
# operation = "prediction"
# devices = ["cpu"]
# applies-to = ["lightgbm"]
# ///
"""Predicts one row with a small booster."""

from typing import Any

import lightgbm
import numpy as np


def setup(ctx: Any) -> Any:
    features = np.random.RandomState(0).rand(200, 4)
    return lightgbm.train({"verbose": -1, "num_threads": 1}, lightgbm.Dataset(features, features[:, 0]), 5)


def step(booster: Any) -> None:
    booster.predict(np.ones((1, 4)), num_threads=1)
