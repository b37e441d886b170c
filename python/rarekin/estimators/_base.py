"""What every estimator shares: it holds a fitted model, and speaks scikit-learn for it."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from rarekin.model._model import Model
from rarekin.model._threads import count_threads
from rarekin.model.columns import frame_names


class ModelEstimator(ClassifierMixin, BaseEstimator):
    """A classifier whose `fit` has a `Model` trained, and which leaves every answer to that."""

    n_jobs: int | None
    classes_: NDArray[Any]
    n_features_in_: int
    _model: Any

    def _adopt(self, model: Model) -> None:
        """Become a fitted estimator."""
        model.compile(self._threads())
        names = model.columns.names
        self.classes_, self.n_features_in_ = model.classes.labels, model.columns.n_columns
        if names is not None and isinstance(names[0], str):
            self.feature_names_in_ = np.array(names, dtype=object)
        self._model = model

    def _forget(self) -> None:
        """Drop the previous fit, so that a failed `fit` leaves no mix of old and new."""
        for name in ("_model", "_training_file", "feature_names_in_"):
            self.__dict__.pop(name, None)

    def _threads(self) -> int:
        return count_threads(self.n_jobs)

    def _fitted(self) -> Any:
        # scikit-learn's check builds the tags, which takes longer than predicting a row.
        if "_model" not in self.__dict__:
            check_is_fitted(self)
        return self._model

    def _model_for(self, X: Any) -> Any:
        """The fitted model, once `X` has passed scikit-learn's check of its column names.

        The model would match them in any order, but members that run in Python get `X` as it is.
        """
        model = self._fitted()
        names = model.columns.names
        if isinstance(X, np.ndarray):
            if names is not None and X.ndim == 2:
                validate_data(self, X, skip_check_array=True, reset=False)
        elif not model.takes_bags:
            given = frame_names(X)
            if given is not None and given != names and given != model.columns.feature_names:
                self._check_other_names(given, names)
        return model

    def _check_other_names(self, given: list[Any], names: list[Any] | None) -> None:
        import pandas as pd

        # Older scikit-learn misses the names of newer polars frames, and would accept any order.
        stand_in = pd.DataFrame(np.empty((0, len(given))), columns=given)
        validate_data(self, stand_in, skip_check_array=True, reset=False)
        # scikit-learn takes columns that are named by numbers by their position.
        if names is not None and set(given) == set(names):
            raise ValueError(
                f"The feature names should be in the same order as in fit: {names[:20]}."
            )

    def __sklearn_is_fitted__(self) -> bool:
        return "_model" in self.__dict__

    def __setstate__(self, attributes: dict[str, Any]) -> None:
        super().__setstate__(attributes)
        if "_model" in attributes:
            self._model.compile(self._threads())
