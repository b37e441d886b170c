"""The models that a practitioner would pick for imbalanced tables."""

from typing import Self

import numpy as np
from catboost import CatBoostClassifier
from imblearn.ensemble import BalancedRandomForestClassifier
from lightgbm import LGBMClassifier
from sklearn.base import BaseEstimator, ClassifierMixin, clone


class AtBaseRate(ClassifierMixin, BaseEstimator):
    """Names the class whose chance most exceeds its frequency, which suits balanced accuracy."""

    def __init__(self, model: BaseEstimator) -> None:
        self.model = model

    def fit(self, X: np.ndarray, y: np.ndarray) -> Self:
        self.classes_, self.counts_ = np.unique(y, return_counts=True)
        self.model_ = clone(self.model).fit(X, y)
        return self

    def predict_proba(self, X: np.ndarray) -> np.ndarray:
        return self.model_.predict_proba(X)

    def predict(self, X: np.ndarray) -> np.ndarray:
        return self.classes_[(self.predict_proba(X) / self.counts_).argmax(axis=1)]


def balanced_forest(n_jobs: int = 1) -> BalancedRandomForestClassifier:
    return BalancedRandomForestClassifier(100, n_jobs=n_jobs, random_state=0)


def peers() -> dict[str, object]:
    return {
        "Balanced random forest": balanced_forest(),
        "CatBoost": AtBaseRate(
            CatBoostClassifier(
                iterations=200,
                thread_count=1,
                random_seed=0,
                verbose=False,
                allow_writing_files=False,
            )
        ),
        # The defaults overfit such small sets, and too few rare rows are left to stop early on.
        "LightGBM": AtBaseRate(
            LGBMClassifier(
                learning_rate=0.04,
                colsample_bytree=0.6,
                subsample=0.8,
                subsample_freq=1,
                reg_lambda=5,
                min_child_samples=5,
                n_jobs=1,
                random_state=0,
                verbose=-1,
            )
        ),
    }
