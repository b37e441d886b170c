"""What the fuzzy classifiers share: fitting, the kinds of score, and explanations."""

from abc import ABCMeta, abstractmethod
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.utils import Tags

from rarekin.estimators._base import ModelEstimator
from rarekin.estimators._declare import check_parameters, declared, jobs, number, parameter
from rarekin.estimators._parameters import check_choice
from rarekin.estimators.fuzzy._settings import WEIGHTS, AutoWeights, pairwise_rule
from rarekin.model.explanations._fuzzy import FuzzyExplanation
from rarekin.model.fuzzy._settings import Pairwise, Settings
from rarekin.model.fuzzy._state import Output
from rarekin.training._fuzzy import TrainingSet, train_fuzzy_model
from rarekin.training._labels import encode_labels, position_of


@declared
class FuzzyClassifier(ModelEstimator, metaclass=ABCMeta):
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
        training = self._read_training(X)
        classes, labels = encode_labels(y)
        settings = self._settings(classes, np.bincount(labels))
        self._adopt(train_fuzzy_model(settings, training, classes, labels, self._threads()))
        return self

    def predict(self, X: Any) -> NDArray[Any]:
        """Return the class with the largest score, the first among equals."""
        return self._model_for(X).predict(X, self._threads())

    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        """Return shares that sum to 1 and rise with each class's lead over the best other class.

        With two classes this is a monotone map of `decision_function` that crosses 0.5 at zero,
        scaled so that a typical training example gets about 0.85. It is not calibrated.
        """
        return self._output(X, Output.PROBABILITIES)

    def decision_function(self, X: Any) -> NDArray[np.float64]:
        """Return the second class's score less the first's; with more classes, `class_scores`."""
        if len(self._fitted().classes) > 2:
            return self.class_scores(X)
        return self._output(X, Output.MARGINS)[:, 1].copy()

    def class_scores(self, X: Any) -> NDArray[np.float64]:
        """Return the method's own score for each class, with a column per class."""
        return self._output(X, Output.SCORES)

    def explain(self, X: Any, *, top: int = 5) -> FuzzyExplanation:
        """Name the training rows or bags that carry the OWA weight of each prediction.

        Parameters
        ----------
        X : table or bags
        top : int, default=5
            How many to name for the predicted class, and for the runner-up.
        """
        return self._model_for(X).explain(X, self._threads(), top)

    @abstractmethod
    def _settings(self, classes: NDArray[Any], sizes: NDArray[np.intp]) -> Settings:
        """The model's settings, from the parameters and the rows or bags of each class."""

    @abstractmethod
    def _read_training(self, X: Any) -> TrainingSet:
        """Encode `X`, and fit the similarity of its instances."""

    def _output(self, X: Any, output: Output) -> NDArray[np.float64]:
        return self._model_for(X).output(X, output, self._threads())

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
        return self._output(X, Output.LOWER_APPROXIMATIONS)


@declared
class PairwiseClassifier(RoughClassifier):
    """A classifier that gives the minority and the majority of each pair their own weights."""

    weights: str = parameter(
        "auto",
        "str",
        "The OWA weights of the two lower approximations: 'W1' to 'W8', or a pair such as "
        "'Invadd-Exp' of Strict, Exp, Invadd and Add, the minority's first. 'auto' chooses "
        "them by the sizes of the two classes.",
        lambda value, name: check_choice(value, name, ["auto", *WEIGHTS]),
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

    # FROVOCO draws the same line.
    _auto_weights: ClassVar[AutoWeights] = AutoWeights(9, "W6")

    def _rule(self, classes: NDArray[Any]) -> Pairwise:
        named = self.minority
        minority = None if named is None else position_of(named, classes, "minority")
        return pairwise_rule(self.weights, self._auto_weights, self.gamma, minority)
