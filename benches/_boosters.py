"""CatBoost and LightGBM for raw tables, set up as a skilled user would."""

from typing import Self

import numpy as np
import pandas as pd
from catboost import CatBoostClassifier
from lightgbm import LGBMClassifier, early_stopping
from sklearn.model_selection import train_test_split


def _text_columns(X: pd.DataFrame) -> list[str]:
    return [name for name, dtype in X.dtypes.items() if dtype.kind not in "biufM"]


def _dates_as_numbers(X: pd.DataFrame) -> pd.DataFrame:
    dates = X.select_dtypes("datetime")
    return X.assign(**{name: (dates[name] - pd.Timestamp(0)).dt.total_seconds() for name in dates})


class CatBoost:
    """The defaults, with native categories. A gap in text is a category."""

    def __init__(self, threads: int) -> None:
        self.threads = threads

    def fit(self, X: pd.DataFrame, y: np.ndarray) -> Self:
        self.text = _text_columns(X)
        self.model = CatBoostClassifier(
            thread_count=self.threads, random_seed=0, verbose=False, allow_writing_files=False
        )
        self.model.fit(self._prepare(X), y, cat_features=self.text)
        return self

    def predict_proba(self, X: pd.DataFrame) -> np.ndarray:
        return self.model.predict_proba(self._prepare(X), thread_count=self.threads)

    def _prepare(self, X: pd.DataFrame) -> pd.DataFrame:
        # CatBoost reads pandas' categories faster than its strings.
        text = {name: X[name].fillna("").astype("category") for name in self.text}
        return _dates_as_numbers(X).assign(**text)


class LightGBM:
    """Native categories, and early stopping on 15% of the training rows."""

    def __init__(self, threads: int) -> None:
        self.threads = threads

    def fit(self, X: pd.DataFrame, y: np.ndarray) -> Self:
        self.text = _text_columns(X)
        X_fit, X_stop, y_fit, y_stop = train_test_split(
            self._prepare(X), y, test_size=0.15, random_state=0, stratify=y
        )
        self.model = LGBMClassifier(
            n_estimators=2000,
            learning_rate=0.04,
            colsample_bytree=0.6,
            subsample=0.8,
            subsample_freq=1,
            reg_lambda=5,
            min_child_weight=0.1,
            n_jobs=self.threads,
            random_state=0,
            verbose=-1,
        )
        stop = early_stopping(60, verbose=False)
        self.model.fit(X_fit, y_fit, eval_X=X_stop, eval_y=y_stop, callbacks=[stop])
        return self

    def predict_proba(self, X: pd.DataFrame) -> np.ndarray:
        return self.model.predict_proba(self._prepare(X))

    def _prepare(self, X: pd.DataFrame) -> pd.DataFrame:
        X = _dates_as_numbers(X).astype(dict.fromkeys(self.text, "category"))
        # LightGBM refuses some characters in names.
        return X.set_axis([f"x{column}" for column in range(X.shape[1])], axis=1)
