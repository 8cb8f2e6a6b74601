# /// script
# [tool.leakmatrix]
# operation = "prediction"
# devices = ["cpu"]
# applies-to = ["scikit-learn"]
# ///
"""Predicts one row with a scaler and a decision tree."""

from typing import Any

import numpy as np
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier


def setup(ctx: Any) -> Any:
    features = np.random.RandomState(0).rand(100, 4)
    return make_pipeline(StandardScaler(), DecisionTreeClassifier(random_state=0)).fit(features, features[:, 0] > 0.5)


def step(model: Any) -> None:
    model.predict_proba(np.ones((1, 4)))
