"""What the fuzzy classifiers share: fitting, the kinds of score, and explanations."""

from abc import abstractmethod
from collections.abc import Iterable
from numbers import Integral
from typing import Any, Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.utils import Tags, check_scalar

from rarekin import _core
from rarekin.estimators._base import NativeClassifier, State
from rarekin.estimators._declare import check_parameters, declared, jobs, number, parameter
from rarekin.estimators._parameters import check_choice
from rarekin.estimators.fuzzy._settings import WEIGHTS, pairwise_rule
from rarekin.model._threads import count_threads
from rarekin.model.explanations._fuzzy import FuzzyExplanation
from rarekin.training._labels import encode_labels, most_probable

Batch: TypeAlias = tuple[NDArray[np.float64], NDArray[np.int64] | None]
"""Instances and the offsets of their bags. Without offsets, each row stands alone."""


@declared
class FuzzyClassifier(NativeClassifier):
    """The base class of the fuzzy and fuzzy rough classifiers."""

    n_jobs: int | None = jobs()

    def fit(self, X: Any, y: ArrayLike) -> Self:
        """Keep a copy of the training set, and find its class memberships.

        Parameters
        ----------
        X : table of shape (n, features), or n bags
            Bags are `Bags` or a list of 2-D arrays.
        y : array of shape (n,)
        """
        self._forget()
        check_parameters(self)
        state = self._read_training(X)
        classes, labels = encode_labels(y)
        count = len(state["instances"]) if state["offsets"] is None else len(state["offsets"]) - 1
        if count != len(labels):
            raise ValueError(
                f"X and y have inconsistent numbers of samples, {count} and {len(labels)}. "
                "Give one label for each row, or for each bag."
            )
        state |= {"settings": self._settings(classes), "labels": labels.astype(np.int64)}
        native, table, spread = _core.FuzzyModel.fit(state, count_threads(self.n_jobs))
        if state["space"] is None:
            # Precomputed similarities are of no more use, and there are very many.
            state["instances"] = np.empty((0, count))
        self.classes_ = classes
        self._state, self._native = state | {"table": table, "spread": spread}, native
        return self

    def predict(self, X: Any) -> NDArray[Any]:
        """Return the class with the largest score, the first among equals."""
        probabilities = self.predict_proba(X)
        return most_probable(self.classes_, probabilities)

    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        """Return shares that sum to 1 and rise with each class's lead over the best other class.

        With two classes this is a monotone map of `decision_function` that crosses 0.5 at zero,
        scaled so that a typical training example gets about 0.85. It is not calibrated.
        """
        return self._output(X, "probabilities")

    def decision_function(self, X: Any) -> NDArray[np.float64]:
        """Return the second class's score less the first's; with more classes, `class_scores`."""
        self._check_fitted()
        if len(self.classes_) > 2:
            return self.class_scores(X)
        return self._output(X, "margins")[:, 1].copy()

    def class_scores(self, X: Any) -> NDArray[np.float64]:
        """Return the method's own score for each class, with a column per class."""
        return self._output(X, "scores")

    def explain(self, X: Any, *, top: int = 5) -> FuzzyExplanation:
        """Name the training rows or bags that carry the OWA weight of each prediction.

        Parameters
        ----------
        X : table or bags
        top : int, default=5
            How many to name for the predicted class, and for the runner-up.
        """
        check_scalar(top, "top", Integral, min_val=1)
        self._check_fitted()
        state, threads = self._state, count_threads(self.n_jobs)
        training, top = (state["instances"], state["offsets"]), min(int(top), len(state["labels"]))
        found = [
            sides
            for batch in self._batches(X)
            for sides in self._native.explain(training, batch, top, threads)
        ]
        return FuzzyExplanation.assemble(found, state, self.classes_)

    @abstractmethod
    def _settings(self, classes: NDArray[Any]) -> State:
        """The core's settings, from the parameters."""

    @abstractmethod
    def _read_training(self, X: Any) -> State:
        """Record the columns of `X`, and return a copy of it with its fitted space."""

    @abstractmethod
    def _batches(self, X: Any) -> Iterable[Batch]:
        """Check `X` against the fitted columns, and put it in the core's form."""

    def _output(self, X: Any, output: str) -> NDArray[np.float64]:
        self._check_fitted()
        threads = count_threads(self.n_jobs)
        parts = [self._native.predict(batch, output, threads) for batch in self._batches(X)]
        return parts[0] if len(parts) == 1 else np.concatenate(parts)

    def _build_native(self, state: State) -> _core.FuzzyModel:
        threads = count_threads(self.n_jobs)
        native = _core.FuzzyModel(state, state["table"], state["spread"], threads)
        if native.n_classes != len(self.classes_):
            raise ValueError("The fitted state and `classes_` differ in their number of classes.")
        ids = state.get("ids")
        if ids is not None and np.shape(ids) != state["labels"].shape:
            raise ValueError("The fitted state does not have one id for each bag.")
        return native

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


class RoughClassifier(FuzzyClassifier):
    """A classifier whose scores come from lower approximations."""

    def lower_approximation(self, X: Any) -> NDArray[np.float64]:
        """Return the degree to which `X` is certainly in each class, with a column per class.

        A one-versus-one method gives the least of a class's approximations against each rival.
        """
        return self._output(X, "lower")


@declared
class PairwiseClassifier(RoughClassifier):
    """A classifier that gives the minority and the majority of each pair their own weights."""

    weights: str = parameter(
        "auto",
        "str",
        "The OWA weights of the two lower approximations: 'W1' to 'W8', or a pair such as "
        "'Invadd-Exp' of Strict, Exp, Invadd and Add, the minority's first. 'auto' is W6 where "
        "one class is over nine times the other, and W4 elsewhere.",
        lambda value, name: check_choice(value, name, WEIGHTS),
    )
    gamma: float = number(
        0.1,
        "In W5 and W6, the length of the minority's weights: from the minority's size at 0 to the "
        "majority's at 1.",
    )
    minority: Any = parameter(
        None,
        "label or None",
        "A class that gets the minority's weights whatever its size. Otherwise the smaller class "
        "of each pair does, or the second if they are equal.",
    )

    def _rule(self, classes: NDArray[Any]) -> State:
        return pairwise_rule(self.weights, self.gamma, self.minority, classes)
