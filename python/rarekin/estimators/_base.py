"""What every estimator shares: fitted state as plain arrays, and a native object built from it."""

from abc import ABCMeta, abstractmethod
from typing import Any, TypeAlias

from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted

State: TypeAlias = dict[str, Any]
"""Nested dictionaries and lists of numeric arrays and JSON scalars: nothing that needs pickle."""


class NativeClassifier(ClassifierMixin, BaseEstimator, metaclass=ABCMeta):
    """A classifier that predicts from `classes_` and `_state` alone.

    Pickles and model files hold the state. The native object is rebuilt from it, and checks
    every length and index as it is built.
    """

    classes_: NDArray[Any]
    n_features_in_: int
    _state: State
    _native: Any

    @abstractmethod
    def _build_native(self, state: State) -> Any:
        """Build whatever prediction needs from the fitted state."""

    def _adopt(self, state: State) -> None:
        """Become the fitted model that `state` describes."""
        self._native = self._build_native(state)
        self._state = state

    def _python_part(self) -> str | None:
        """Name any part that prediction needs besides the state. Such a model cannot be saved."""
        return None

    def _forget(self) -> None:
        """Drop the previous fit, so that a failed `fit` leaves no mix of old and new."""
        self.__dict__.pop("_native", None)
        self.__dict__.pop("_state", None)

    def _check_fitted(self) -> None:
        # scikit-learn's check builds the tags, which takes longer than predicting a row.
        if "_native" not in self.__dict__:
            check_is_fitted(self)

    def __sklearn_is_fitted__(self) -> bool:
        return "_native" in self.__dict__

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in super().__getstate__().items() if name != "_native"}

    def __setstate__(self, attributes: dict[str, Any]) -> None:
        super().__setstate__(attributes)
        if "_state" in attributes:
            self._adopt(self._state)
