"""What all selectors share: the pool, and the methods that ask the fitted model."""

from dataclasses import field, replace
from typing import Any, ClassVar, Self

import joblib
import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import clone
from sklearn.utils import Tags, check_random_state, get_tags

from rarekin.estimators._base import ModelEstimator
from rarekin.estimators._declare import (
    check_parameters,
    choice,
    declared,
    flag,
    jobs,
    number,
    parameter,
)
from rarekin.model._space import Space
from rarekin.model.columns import take_rows
from rarekin.model.explanations._selection import SelectionExplanation
from rarekin.model.selection._choice import Choice, Voting
from rarekin.model.selection._model import SelectionModel
from rarekin.model.selection._rules import Rule
from rarekin.model.selection._state import RegionSettings
from rarekin.training._pools import BalancedPool
from rarekin.training._seeding import MAX_SEED
from rarekin.training.selection._data import LabelledRows
from rarekin.training.selection._members import check_is_pool
from rarekin.training.selection._prepared import PreparedPool
from rarekin.training.selection._training import hold_out, holds_fitted, needs_training, train

_POOL_DOC = (
    "A bagging, forest, boosting or voting ensemble, a Pipeline that ends in one, or a list of "
    "classifiers. Unless `prefit`, it is a template that `fit` clones and trains. None is "
    "`rarekin.pools.BalancedPool()`. With 'precomputed', each call takes the members' outputs."
)


@declared
class Selector(ModelEstimator):
    """The base class of every selection method."""

    pool: Any = field(
        default=None,
        kw_only=False,
        metadata={"kind": "ensemble, list, 'precomputed' or None", "doc": _POOL_DOC, "check": None},
    )
    prefit: bool = flag(
        "Use a fitted pool as it is. All of `fit`'s data is then the selection set."
    )
    selection_size: float = number(
        0.33,
        "The share of each class that a template pool does not train on, kept to select with.",
        ends="neither",
    )
    voting: str = choice("hard", Voting, "Combine the members' labels, or their probabilities.")
    n_jobs: int | None = jobs()
    random_state: Any = parameter(
        None,
        "int, RandomState or None",
        "Seeds the split, an unseeded template pool and any draws.",
    )

    _attribute_docs: ClassVar[tuple[str, ...]] = (
        "pool_ : ensemble or list\n    The fitted pool. A model read by `load` has none.",
        "selection_rows_ : ndarray\n    The rows of `X` that make the selection set.",
    )
    _needs_probabilities: ClassVar[bool] = False
    """Whether the rule itself reads the members' probabilities."""

    def fit(self, X: Any, y: ArrayLike, *, predictions: Any = None) -> Self:
        """Train the pool if it is a template, and record how its members do on the selection set.

        Parameters
        ----------
        X : array or DataFrame of shape (rows, features)
        y : array of shape (rows,)
        predictions : array or dict, optional
            With ``pool="precomputed"``, the members' outputs on `X`: labels of shape
            (rows, members), probabilities of shape (rows, members, classes), or a dictionary with
            an array for each member.
        """
        self._forget()
        check_parameters(self)
        if isinstance(self.pool, str) and self.pool == "precomputed":
            prepared = PreparedPool.of_predictions(predictions, LabelledRows.read(X, y))
        elif predictions is not None:
            raise ValueError("predictions= is for pool='precomputed' only.")
        else:
            prepared = self._train_pool(X, y)
        return self._fit_trained(prepared)

    def predict_proba(
        self, X: Any, *, predictions: Any = None, neighbors: Any = None
    ) -> NDArray[np.float64]:
        """Return each class's share of the selected members' weighted vote.

        Parameters
        ----------
        X : array or DataFrame of shape (rows, features)
        predictions : array or dict, optional
            The members' outputs on `X`, as in `fit`.
        neighbors : array or (distances, array), optional
            Replaces the search: for each row, its neighbours among the rows given to `fit`,
            nearest first. scikit-learn's `kneighbors` returns the second form.
        """
        model = self._model_for(X)
        return model.predict_proba(X, self._threads(), predictions, neighbors)

    def predict(self, X: Any, *, predictions: Any = None, neighbors: Any = None) -> NDArray[Any]:
        """Return the class with the largest `predict_proba`, the first among equals."""
        return self._model_for(X).predict(X, self._threads(), predictions, neighbors)

    def explain(
        self, X: Any, *, predictions: Any = None, neighbors: Any = None
    ) -> SelectionExplanation:
        """Return each row's neighbours, and each member's competence, weight and vote."""
        return self._model_for(X).explain(X, self._threads(), predictions, neighbors)

    @property
    def selection_rows_(self) -> NDArray[np.int64]:
        return self._fitted().selection_rows

    def _train(self, prepared: PreparedPool) -> SelectionModel:
        """Make the method's model over a trained pool."""
        raise NotImplementedError

    def _assemble(
        self,
        prepared: PreparedPool,
        rule: Rule,
        choice: Choice,
        space: Space | None = None,
        region: RegionSettings | None = None,
    ) -> SelectionModel:
        voting, probabilities = Voting(self.voting), self._uses_probabilities()
        return prepared.assemble(rule, choice, voting, probabilities, space, region)

    def _uses_probabilities(self) -> bool:
        return self._needs_probabilities or self.voting == "soft"

    # Fitting in two halves, so that `compare` can train a pool once for many selectors.

    def _pool_key(self) -> str:
        return str(joblib.hash((self.pool, self.prefit, self.selection_size, self.random_state)))

    def _train_pool(self, X: Any, y: ArrayLike, selection: ArrayLike | None = None) -> PreparedPool:
        """Train the pool on all rows but `selection`, which by default is drawn at random."""
        check_parameters(self)
        # Members of the user's own pool may know what to do with any text.
        data, pool = LabelledRows.read(X, y, lenient=self.pool is not None), self.pool
        if pool is None:
            pool, data = BalancedPool(), replace(data, table=data.features)
        check_is_pool(pool)
        rows = np.arange(len(data.labels))
        if not needs_training(pool, self.prefit):
            return PreparedPool.of_pool(pool, data, rows)
        rng = np.random.default_rng(self._seed())
        held = (
            hold_out(data.labels, self.selection_size, rng)
            if selection is None
            else np.unique(selection)
        )
        rows = np.delete(rows, held)
        labels = data.classes[data.labels[rows]]
        pool = train(pool, take_rows(data.table, rows), labels, rng, self._threads())
        return PreparedPool.of_pool(pool, data, held)

    def _fit_trained(self, prepared: PreparedPool) -> Self:
        check_parameters(self)
        if self._uses_probabilities() and prepared.lacks_probabilities:
            reason = type(self).__name__ if self._needs_probabilities else "voting='soft'"
            raise ValueError(
                f"{reason} needs members with predict_proba, which "
                f"{prepared.lacks_probabilities} lacks. Use members that have it, such as "
                "bagged_perceptrons(probability=True)."
            )
        self._forget()
        self._adopt(self._train(prepared))
        self.pool_ = prepared.pool
        return self

    def _seed(self) -> int:
        return int(check_random_state(self.random_state).randint(MAX_SEED))

    def __sklearn_clone__(self) -> Self:
        # A fitted pool stays fitted: to be used if `prefit`, and to be refused by `fit` if not.
        if isinstance(self.pool, str | None) or not (self.prefit or holds_fitted(self.pool)):
            return super().__sklearn_clone__()
        without_pool = object.__new__(type(self))
        without_pool.__dict__.update(self.__dict__, pool=None)
        return clone(without_pool).set_params(pool=self.pool)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        parts = self.pool if isinstance(self.pool, list | tuple) else [self.pool]
        tagged = [part for part in parts if hasattr(part, "__sklearn_tags__")]
        tags.input_tags.allow_nan = all(get_tags(part).input_tags.allow_nan for part in tagged)
        return tags
