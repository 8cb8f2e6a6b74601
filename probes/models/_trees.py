"""Ten boosted trees, fitted to the same table in each library."""

import pickle
from typing import Any

COLUMNS, TREES = 8, 10


def table(rows: int, columns: int = COLUMNS) -> Any:
    import numpy as np

    return np.sin(np.arange(rows * columns, dtype="float64")).reshape(rows, columns)


class Trees:
    def predict(self, model: Any, rows: Any) -> Any:
        return model.predict(rows)

    def infer(self, model: Any, size: int) -> None:
        assert len(self.predict(model, table(size))) == size

    def send_bad_input(self, model: Any) -> None:
        self.predict(model, table(1, COLUMNS + 1))


class XGBoost(Trees):
    def __init__(self) -> None:
        import xgboost

        self.xgboost, rows = xgboost, table(200)
        self.saved = xgboost.train({"max_depth": 3}, xgboost.DMatrix(rows, rows[:, 0]), TREES).save_raw("ubj")

    def load(self) -> Any:
        return self.xgboost.Booster(model_file=self.saved)

    def predict(self, model: Any, rows: Any) -> Any:
        return model.predict(self.xgboost.DMatrix(rows))


class LightGbm(Trees):
    def __init__(self) -> None:
        import lightgbm

        self.lightgbm, rows = lightgbm, table(200)
        booster = lightgbm.train({"max_depth": 3, "verbose": -1}, lightgbm.Dataset(rows, rows[:, 0]), TREES)
        self.saved = booster.model_to_string()

    def load(self) -> Any:
        return self.lightgbm.Booster(model_str=self.saved)


class ScikitLearn(Trees):
    def __init__(self) -> None:
        from sklearn.ensemble import HistGradientBoostingRegressor

        rows = table(200)
        self.saved = pickle.dumps(HistGradientBoostingRegressor(max_depth=3, max_iter=TREES).fit(rows, rows[:, 0]))

    def load(self) -> Any:
        return pickle.loads(self.saved)
