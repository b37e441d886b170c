"""The built-in members of a balanced pool. They take checked arrays, and labels from 0."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array
from scipy.special import softmax
from sklearn.tree import ExtraTreeRegressor

from rarekin.model._schema import Floats
from rarekin.training.pools._sampling import MIN_CLASS_SIZE

# The covariance is shrunk as if by this many rows of independent, standardised features.
RIDGE = 30
# A member of wider data reads a random part of it, since its cost is the square of its width.
_MOST_FEATURES = 512
_CODE_LENGTH = 8


@dataclass(eq=False)
class Discriminant:
    """Linear discriminant analysis with a ridge, and the same prior for every class.

    It has a closed form whose cost hardly grows with the classes, so a hundred train quickly.
    """

    classes_: NDArray[np.intp]
    coef_: Floats
    intercept_: Floats

    @classmethod
    def trained(
        cls, X: Floats, labels: NDArray[np.intp], rng: np.random.Generator, n_samples: int = 1
    ) -> Self:
        """`X` may join `n_samples` overlapping samples, which count as one."""
        counts, width = np.bincount(labels) / n_samples, X.shape[1]
        used: Any = slice(None)
        if width > _MOST_FEATURES:
            used = np.sort(rng.choice(width, _MOST_FEATURES, replace=False))
        X = X[:, used]
        sums = _tally(labels, np.arange(len(X))) @ X / n_samples
        means = sums / counts[:, None]
        scatter = X.T @ X / n_samples - sums.T @ means + RIDGE * np.eye(X.shape[1])
        coefficients = np.zeros((len(counts), width))
        coefficients[:, used] = counts.sum() * np.linalg.solve(scatter, means.T).T
        # A class that may be a slip in the labels must not claim the space around its few rows.
        # It keeps its own small prior, and pays Akaike's penalty for the fitting of its mean.
        is_stray = counts < min(MIN_CLASS_SIZE, counts.max())
        log_priors = is_stray * (np.log(counts / counts.max()) - X.shape[1] / counts)
        intercepts = log_priors - (coefficients[:, used] * means).sum(axis=1) / 2
        if len(counts) == 2:
            coefficients, intercepts = np.diff(coefficients, axis=0), np.diff(intercepts)
        return cls(np.arange(len(counts)), coefficients, intercepts)

    @property
    def n_features_in_(self) -> int:
        return self.coef_.shape[1]

    def predict_proba(self, X: Floats) -> Floats:
        return softmax(self._scores(X), axis=1)

    def predict(self, X: Floats) -> NDArray[np.intp]:
        return self._scores(X).argmax(axis=1)

    def _scores(self, X: Floats) -> Floats:
        scores = X @ self.coef_.T + self.intercept_
        return np.column_stack([np.zeros(len(X)), scores]) if len(self.coef_) == 1 else scores


@dataclass(eq=False)
class ManyClassTree:
    """An extremely randomised tree whose size does not grow with the number of classes.

    scikit-learn's classifier keeps every class's share in every node. This is a regression tree
    on a short random code for each class, with sparse shares in its leaves.
    """

    classes_: NDArray[np.intp]
    regressor: ExtraTreeRegressor
    shares: csr_array
    """By node and class."""

    @classmethod
    def trained(cls, X: Floats, labels: NDArray[np.intp], rng: np.random.Generator) -> Self:
        classes, first_rows = np.unique(labels, return_index=True)
        # Whole numbers give a node of one class a variance of exactly 0.
        codes = rng.integers(16, size=(len(classes), _CODE_LENGTH))[first_rows.argsort().argsort()]
        regressor = ExtraTreeRegressor(max_features="sqrt", random_state=int(rng.integers(2**31)))
        leaves = regressor.fit(X, codes[labels]).apply(X)
        shares = _tally(leaves, labels, (regressor.tree_.node_count, len(classes)))
        shares.data /= np.repeat(shares.sum(axis=1), np.diff(shares.indptr))
        return cls(classes, regressor, shares)

    @property
    def n_features_in_(self) -> int:
        return int(self.regressor.n_features_in_)

    def predict_proba(self, X: Floats) -> Floats:
        return self.shares[self.regressor.apply(X)].toarray()

    def predict(self, X: Floats) -> NDArray[np.intp]:
        return self.predict_proba(X).argmax(axis=1)


def _tally(
    rows: NDArray[np.intp], columns: NDArray[np.intp], shape: tuple[int, int] | None = None
) -> csr_array:
    """How often each pair of a row and a column occurs."""
    return csr_array((np.ones(len(rows)), (rows, columns)), shape)
